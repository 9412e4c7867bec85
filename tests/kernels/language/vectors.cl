// Swizzles on both sides, splats, and comparisons, which give -1 for true.
//@ buffer in: int[160] = i
//@ buffer out: int[160]
//@ buffer masks: int[160]
//@ buffer sums: float[40]
//@ launch: vectors(in, out, masks, sums) global=40 local=8
//@ expect out = 2 * (i + 3), i - 1, 2 * (i - 1), i, ...
//@ expect masks = i % 3 == 0 ? -1 : i
//@ expect sums = 1.5 * (2 * i + 1) + 0.5 * (4 * i + 3)
kernel void vectors(global const int4 *in, global int4 *out, global int4 *masks, global float *sums) {
    int i = get_global_id(0);
    int4 v = in[i], r = v.wzyx * 2;
    r.odd = v.s03;
    out[i] = r;
    int4 third = v % 3 == 0;
    masks[i] = third ? third : v;
    float8 wide = (float8)((float2)(1.5f), convert_float4(v), 0.5f, (float)(2 * i + 1));
    sums[i] = wide.lo.x * wide.s7 + wide.hi.z * wide.s5;
}
