// All work-items take a lock in local memory, whose fence names the wrong memory.
//@ seed: 5
//@ buffer totals: int[2] = 0
//@ launch: add(totals) global=80 local=40
//@ expect totals = 780
kernel void add(global int *totals) {
    local int lock;
    if (get_local_id(0) == 0)
        lock = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (bool done = false; !done;) {
        if (atomic_xchg(&lock, 1) == 0) {
            totals[get_group_id(0)] += get_local_id(0); //~ race "lock" "mem_fence(CLK_GLOBAL_MEM_FENCE)"
            mem_fence(BUG ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(&lock, 0);
            done = true;
        }
    }
}
