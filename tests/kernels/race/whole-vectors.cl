// Buffers and tiles that are only touched in whole vectors, but for the one access that races.
//@ buffer in: float[256] read_only = i
//@ buffer out: float[256] = 0
//@ launch: mirror(in, out) global=64 local=32
//@ expect out = i / 128 * 128 + (31 - i / 4 % 32) * 4 + i % 4
kernel void mirror(global const float4 *in, global float4 *out) {
    local float4 tile[32];
    int l = get_local_id(0), start = get_group_id(0) * 32;
    tile[l] = in[start + l]; //~[1] related "earlier write"
    if (BUG != 1) barrier(CLK_LOCAL_MEM_FENCE);
    float4 mirrored = tile[31 - l]; //~[1] race
    out[start + l * 5 % 32] = -1; //~[2] related "earlier write"
    if (BUG != 2) barrier(CLK_GLOBAL_MEM_FENCE);
    out[start + l] = mirrored; //~[2] race
#if BUG == 3
    if (start + l == 63) ((global float *)out)[7] = 0; //~[3] race //~[3] race
#endif
}
