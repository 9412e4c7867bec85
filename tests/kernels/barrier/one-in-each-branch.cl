// Every work-item passes one barrier, but not the same one. The branches may differ between groups.
//@ buffer out: int[128]
//@ launch: choose(out) global=128 local=64
//@ expect out = i < 64 ? 1 : 2
kernel void choose(global int *out) {
    int g = get_global_id(0);
    if (BUG ? get_local_id(0) < 32 : get_group_id(0) == 0) {
        barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence x2 "different barriers" "work-item 0 waits" "work-item 32 waits"
        out[g] = 1;
    } else {
        barrier(CLK_LOCAL_MEM_FENCE); //~ related "other barrier"
        out[g] = 2;
    }
}
