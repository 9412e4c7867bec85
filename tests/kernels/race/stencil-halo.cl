// The halo is loaded after the barrier.
//@ buffer in: int[130] read_only = i
//@ buffer out: int[128]
//@ launch: smooth(in, out) global=128 local=64
//@ expect out = 3 * i + 3
kernel void smooth(global const int *in, global int *out) {
    local int row[66];
    int l = get_local_id(0), g = get_global_id(0);
    row[l] = in[g];
    if (BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 2)
        row[64 + l] = in[g + 64]; //~ related "earlier write"
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = row[l] + row[l + 1] + row[l + 2]; //~ race x6 "`row[64]`" "different sub-groups"
}
