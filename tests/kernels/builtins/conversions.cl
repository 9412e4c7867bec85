//@ buffer x: float[8] = 2.5, 3.5, -2.5, -0.25, 1e20, -1e20, nan, 255.5
//@ buffer out: int[48]
//@ launch: to_integers(x, out) global=1
//@ expect out[0..8] = 2, 3, -2, 0, (1 << 31) - 1, -(1 << 31), 0, 255
//@ expect out[8..16] = 2, 4, -2, 0, (1 << 31) - 1, -(1 << 31), 0, 256
//@ expect out[16..24] = 3, 4, -2, 0, 32767, -32768, 0, 256
//@ expect out[24..32] = 2, 3, -3, -1, 127, -128, 0, 127
//@ expect out[32..40] = 2, 4, 0, 0, 255, 0, 0, 255
//@ expect out[40..48] = 2, 3, 0, 0, -1, 0, 0, 255
kernel void to_integers(global float8 *x, global int8 *out) {
    out[0] = convert_int8_sat(*x);
    out[1] = convert_int8_sat_rte(*x);
    out[2] = convert_int8(convert_short8_sat_rtp(*x));
    out[3] = convert_int8(convert_char8_sat_rtn(*x));
    out[4] = convert_int8(convert_uchar8_sat_rte(*x));
    out[5] = convert_int8(convert_ulong8_sat(*x));
}

//@ buffer wide: long[24]
//@ launch: between_integers(wide, {-1, 300, -(1 << 31), 5}) global=1
//@ expect wide[0..8] = -1, 44, 0, 5, -1, 127, -128, 5
//@ expect wide[8..16] = 0, 300, 0, 5, 0, 300, 0, 5
//@ expect wide[16..24] = (1 << 31) - 1, 300, (1 << 31) - 1, 5, (1 << 32) - 1, 300, 1 << 31, 5
kernel void between_integers(global long4 *out, int4 n) {
    out[0] = convert_long4(convert_char4(n));
    out[1] = convert_long4(convert_char4_sat(n));
    out[2] = convert_long4(convert_uint4_sat(n));
    out[3] = as_long4(convert_ulong4_sat(n));
    out[4] = convert_long4(convert_int4_sat(as_uint4(n)));
    out[5] = convert_long4_sat(as_uint4(n));
}

// 2^24 + 3 lies midway between two floats.
//@ buffer rounded: float[16]
//@ launch: to_floats(rounded, {16777219, -16777219}) global=1
//@ expect rounded = 16777220, -16777220, 16777218, -16777218, 16777220, -16777218, 16777218, -16777220, ...
kernel void to_floats(global float8 *out, int2 n) {
    double2 d = convert_double2(n);
    out[0] = (float8)(convert_float2(n), convert_float2_rtz(n), convert_float2_rtp(n), convert_float2_rtn(n));
    out[1] = (float8)(convert_float2(d), convert_float2_rtz(d), convert_float2_rtp(d), convert_float2_rtn(d));
}
