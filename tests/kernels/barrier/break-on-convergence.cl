// Each work-item leaves the loop when its own value has settled, and waits at the barrier after it.
//@ options: -cl-std=CL3.0
//@ buffer x: int[64] = i
//@ launch: settle(x) global=64 local=64
//@ expect x = 0
kernel void settle(global int *x) {
    int l = get_local_id(0), value = x[l];
    while (BUG ? value > 0 : work_group_any(value > 0)) {
        value /= 2;
        barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence x1 "different barriers" "work-item 1 waits" "work-item 0 waits"
    }
    barrier(CLK_GLOBAL_MEM_FENCE); //~ related "other barrier"
    x[l] = value;
}
