// One work-item polls for its group and tells the others through local memory. Each waits for the next group.
//@ buffer flags: int[3] = 0, 0, 1
//@ launch: chain(flags) global=64 local=32
//@ expect flags = 1
kernel void chain(global int *flags) {
    local int seen;
    int group = get_group_id(0), ready;
    do {
        if (get_local_id(0) == 0)
            seen = atomic_or(&flags[group + 1], 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        ready = seen;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (!ready);
    if (get_local_id(0) == 0)
        atomic_inc(&flags[group]);
}
