// True is 1 in a scalar and -1 in a vector.
//@ buffer x: float[8] = 1, 2, 3, nan, -inf, -0.0, 1e-40, -1e-37
//@ buffer out: int[112]
//@ buffer scalars: int[8]
//@ launch: relate(x, out, scalars, 2) global=1
//@ expect out[0..16] = 0, -1, 0, 0, 0, 0, 0, 0, -1, 0, -1, -1, -1, -1, -1, -1
//@ expect out[16..32] = 0, 0, -1, 0, 0, 0, 0, 0, 0, -1, -1, 0, 0, 0, 0, 0
//@ expect out[32..48] = -1, 0, 0, 0, -1, -1, -1, -1, -1, -1, 0, 0, -1, -1, -1, -1
//@ expect out[48..64] = -1, 0, -1, 0, -1, -1, -1, -1, -1, -1, -1, 0, -1, -1, -1, -1
//@ expect out[64..80] = 0, 0, 0, -1, 0, 0, 0, 0, ...
//@ expect out[80..96] = 0, 0, 0, 0, -1, 0, 0, 0, -1, -1, -1, 0, 0, -1, -1, -1
//@ expect out[96..112] = -1, -1, -1, 0, 0, 0, 0, -1, 0, 0, 0, 0, -1, -1, 0, -1
//@ expect scalars = 1, 1, 1, 0, 1, 0, -1, 0
kernel void relate(global float8 *in, global int16 *out, global int8 *scalars, float two) {
    float8 x = *in, y = two;
    out[0] = (int16)(isequal(x, y), isnotequal(x, y));
    out[1] = (int16)(isgreater(x, y), isgreaterequal(x, y));
    out[2] = (int16)(isless(x, y), islessequal(x, y));
    out[3] = (int16)(islessgreater(x, y), isordered(x, y));
    out[4] = (int16)(isunordered(x, y), isnan(x));
    out[5] = (int16)(isinf(x), isfinite(x));
    out[6] = (int16)(isnormal(x), signbit(x));
    *scalars = (int8)(isnan(x.s3), signbit((double)x.s5), any(isnan(x)), all(isnan(x)), all(x.s012 > 0), any((int)two),
                      convert_int2(isnan(convert_double2(x.s32))));
}

// A scalar mask counts if it is not zero; a vector's, by its top bit.
//@ buffer chosen: float[16]
//@ launch: choose(chosen, {1, 2, 3, 4}, {1, -1, 6, 0}) global=1
//@ expect chosen = 1, -2, 3, 4, -1, 1, -3, 3, 2, 4, 3, 1, 2, -4, -3, 1
kernel void choose(global float16 *out, float4 v, int4 mask) {
    float2 signs = bitselect(v.zz, (float2)(-v.x, v.x), (float2)(-0.f));
    *out = (float16)(select(v, -v, mask), select(v.x, -v.x, mask.x), select(v.x, -v.x, mask.w), signs,
                     shuffle(v, as_uint4(mask)), shuffle2(v, -v, as_uint4(mask)));
}
