// The last steps of a reduction are left to the first sub-group, with the group's barrier.
//@ options: -cl-std=CL3.0
//@ buffer out: int[32]
//@ launch: tail(out) global=64 local=64
//@ expect out = 31 - i
kernel void tail(global int *out) {
    local int row[32];
    int l = get_local_id(0);
    if (get_sub_group_id() == 0) {
        row[l] = l;
        BUG ? barrier(CLK_LOCAL_MEM_FENCE) : sub_group_barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence "work-item 32"
        out[l] = row[31 - l];
    }
}
