// vload and vstore need only an element's alignment, and vectors of three are packed.
//@ buffer in: short[13] read_only = i
//@ buffer out: short[13] = -1
//@ launch: triples(in, out) global=4
//@ expect out = -1, 3, 2, 1, 6, 5, 4, 9, 8, 7, 12, 11, 10
kernel void triples(constant short *in, global short *out) {
    size_t i = get_global_id(0);
    short3 v = vload3(i, in + 1 + (BUG == 1)); //~[1] out-of-bounds x1
    vstore3(v.zyx, i, out + 1);
}

// In the aligned half forms, three take the room of four.
//@ buffer halves: ushort[8] = 0x3c00, 0xc000, 0x0001, 0x7bff, 0x7c00, 0x3555, 0x8000, 0x7e00
//@ buffer floats: float[8]
//@ launch: widen(halves, floats) global=1
//@ expect floats = 65504, inf, 1365 / 4096.0, inf, 1365 / 4096.0, -0.0, 1.0 / (1 << 24), nan
kernel void widen(global half *in, global float8 *out) {
    float3 aligned = vloada_half3(BUG != 2, in + (BUG == 2)); //~[2] misaligned
    *out = (float8)(vload_half3(1, in), aligned, vload_half(2, in), vload_half(7, in));
}

// The double is just above a tie, which rounding through a float would lose.
//@ buffer stored: ushort[12] = 7
//@ launch: narrow(stored, {1 + 1.0 / 2048, -1e9}, 1 + 1.0 / 2048 + 1.0 / (1 << 40)) global=1
//@ expect stored = 0x3c00, 0xfc00, 0x3c00, 0xfbff, 0x3c01, 0xfbff, 0x3c00, 0xfc00, 0x3c01, 0x3c01, 0x3c01, 7
kernel void narrow(global half *out, float2 x, double d) {
    vstore_half2(x, 0, out);
    vstore_half2_rtz(x, 1, out);
    vstore_half2_rtp(x, 2, out);
    vstorea_half2_rtn(x, 3, out);
    vstorea_half3((double3)d, 2, out);
}
