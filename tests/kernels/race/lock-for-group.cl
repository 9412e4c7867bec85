// One work-item holds the lock for its whole group, and lets go before the others are done.
//@ buffer lock: int[1] = 0
//@ buffer row: int[64] = 0
//@ launch: add(lock, row) global=256 local=64
//@ expect row = 4 * i
kernel void add(global int *lock, global int *row) {
    int l = get_local_id(0);
    if (l == 0)
        while (atomic_cmpxchg(lock, 0, 1)) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    row[l] += l; //~ race "`row[1]`"
    if (!BUG)
        barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 0) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(lock, 0);
    }
}
