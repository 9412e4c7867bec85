// Sub-groups may go different ways, but not a part of one: at a barrier (1), or at a collective (2, 3).
//@ options: -cl-std=CL3.0
//@ buffer out: int[80] = 0
//@ launch: count(out) global=80 local=80
//@ expect out = i < 32 ? 0 : i < 64 ? 32 : 16
kernel void count(global int *out) {
    int l = get_local_id(0);
    if (l >= (BUG == 1 ? 16 : 32))
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); //~[1] barrier-divergence "sub-group" "work-item 16" "work-item 0"
    if (l >= (BUG == 2 ? 48 : 32))
        out[l] = sub_group_reduce_add(1); //~[2] barrier-divergence "sub-group" "work-item 48" "work-item 32"
    if (l >= (BUG == 3 ? 48 : 32))
        out[l] = sub_group_broadcast(out[l], 0); //~[3] barrier-divergence "sub-group"
}
