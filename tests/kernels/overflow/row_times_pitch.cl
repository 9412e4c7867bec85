// A signed product passes 2^31. Only `memory` is on, and the finding still says so, in a launch
// that keeps no journal.
//@ checks: memory
//@ buffer image: uchar[64] = i
//@ buffer out: int[4]
//@ launch: fetch(image, out, 0, 0, 0) global=4
//@ launch: fetch(image, out, 50000, 65536, 50000 * 65536) global=4
//@ expect out = i
kernel void fetch(global const uchar *image, global int *out, int row, int pitch, long origin) {
    long start = BUG ? row * pitch : (long)row * pitch; //~ related "wraps here"
    long at = start - origin + get_global_id(0);
    out[get_global_id(0)] = image[at]; //~ out-of-bounds "`50000 * 65536` wraps to -1018167296 in 32 bits"
}
