// A read that comes too early is a race, and only that.
//@ buffer out: int[16]
//@ launch: swap(out) global=16 local=16
//@ expect out = 16 - i
kernel void swap(global int *out) {
    local int tile[16];
    int l = get_local_id(0), other;
    if (!BUG) tile[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    other = tile[15 - l];
    if (BUG) tile[l] = l; //~ race
    out[l] = other + 1;
}
