// Promotion, wrapping, signed division, and shifts, whose counts OpenCL takes modulo the width.
//@ buffer in: int[70] = i - 35
//@ buffer out: int[560]
//@ buffer wide: ulong[70]
//@ launch: integers(in, out, wide) global=70
//@ expect out[0..70] = (i - 35) / 4
//@ expect out[70..140] = (i - 105) % 4
//@ expect out[140..210] = (i - 175) >> 2
//@ expect out[210..280] = ((i - 245) & 0xffffffff) >> 2
//@ expect out[280..350] = 1 << ((i - 315) & 31)
//@ expect out[350..420] = (((i - 385) * 9 + 128) & 255) - 128
//@ expect out[420..490] = ((i - 455) & 255) + 200
//@ expect out[490..560] = i < 525 ? 2 : i < 528 ? 3 : 0
//@ expect wide = (((i - 35) * 0x9e3779b97f4a7c15) & 0xffffffffffffffff) / 7
kernel void integers(global const int *in, global int *out, global ulong *wide) {
    int i = get_global_id(0), x = in[i];
    out[i] = x / 4;
    out[70 + i] = x % 4;
    out[140 + i] = x >> 2;
    out[210 + i] = (uint)x >> 2;
    out[280 + i] = 1u << x;
    out[350 + i] = (char)(x * 9);
    out[420 + i] = (uchar)x + (uchar)200;
    out[490 + i] = ((uint)x < 3u) + 2 * (x < 3);
    wide[i] = (ulong)x * 0x9e3779b97f4a7c15ul / 7;
}
