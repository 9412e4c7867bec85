//@ options: -cl-std=CL2.0
// The product overflows in the third and fourth rows, but the sum does not.
//@ buffer x: long[8] = 3, 1 << 62, 1 << 62, -(1 << 62), -(1 << 63), -(1 << 63), -1, -1
//@ buffer y: long[8] = -4, 4, 2, 3, -1, 2, -1, 1
//@ buffer z: long[8] = 5, 0, -1, 1 << 62, 0, 7, (1 << 63) - 1, -(1 << 63)
//@ buffer with_sign: long[8]
//@ buffer without: ulong[8]
//@ launch: saturate(x, y, z, with_sign, without) global=8
//@ expect with_sign = -7, (1 << 63) - 1, (1 << 63) - 1, -(1 << 63), (1 << 63) - 1, -(1 << 63), (1 << 63) - 1, -(1 << 63)
//@ expect without = -1, -1, -1, -1, -1, -1, -1, -1
kernel void saturate(global long *x, global long *y, global long *z, global long *with_sign, global ulong *without) {
    int i = get_global_id(0);
    with_sign[i] = mad_sat(x[i], y[i], z[i]);
    without[i] = mad_sat((ulong)x[i], (ulong)y[i], (ulong)z[i]);
}

//@ buffer v: int[4] = 0, 1, 0x00f0f000, -(1 << 31)
//@ buffer counts: int[24]
//@ launch: count(v, counts) global=1
//@ expect counts[0..12] = 32, 31, 8, 0, 32, 0, 12, 31, 0, 1, 8, 1
//@ expect counts[12..20] = 1, 1, 5, 1, 5, -2, 5 - 7 * 0xf0f, 5
//@ expect counts[20..24] = 17, 0, -1, 1
kernel void count(global int4 *v, global int4 *out) {
    out[0] = clz(*v);
    out[1] = ctz(*v);
    out[2] = popcount(*v);
    out[3] = clamp(*v, 1, 5);
    out[4] = mad24(*v >> 12 & 0xfff | *v & 1, -7, 5);
    ulong one = v->y;
    out[5] = (int4)(mad_sat(one * 3, 4ul, 5ul), upsample(-v->y, 0u), upsample(-v->y, 0u) >> 32, abs(v->w) >> 31);
}
