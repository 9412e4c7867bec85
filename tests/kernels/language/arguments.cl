// Scalars and vectors of each width as arguments, and a null buffer.
//@ buffer out: long[7]
//@ launch: arguments(out, -3, 65535, -5000000000, 2.5, {1, 2, 3}, {7, 8, 9, 250}, null) global=1
//@ expect out = -3, 65535, -5000000000, 5, 321, 257, 1
kernel void arguments(global long *out, char c, ushort s, long l, float f, int3 v, uchar4 b, global int *none) {
    out[0] = c;
    out[1] = s;
    out[2] = l;
    out[3] = 2 * f;
    out[4] = v.x + 10 * v.y + 100 * v.z;
    out[5] = b.x + b.w;
    out[6] = none == 0;
}
