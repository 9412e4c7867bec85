// The finding is at the access, under the kernel's name for the buffer, and shows the call.
//@ buffer image: int[64] = i
//@ buffer out: int[64]
//@ launch: below(image, out) global=8,8
//@ expect out = i < 56 ? i + 8 : i
int pixel(global const int *pixels, int x, int y) {
    return pixels[8 * y + x]; //~ out-of-bounds x8 "image[64]"
}

kernel void below(global const int *image, global int *out) {
    int x = get_global_id(0), y = get_global_id(1);
    out[8 * y + x] = pixel(image, x, min(y + 1, 7 + BUG)); //~ related "called from"
}
