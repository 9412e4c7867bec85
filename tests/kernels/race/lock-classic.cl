// One work-item of each group takes a lock: no fence before letting go (1), or an update after it (2).
//@ buffer lock: int[1] = 0
//@ buffer total: int[1] = 0
//@ launch: add(lock, total) global=256 local=32
//@ expect total = 28
//@ expect lock = 0
kernel void add(volatile global int *lock, global int *total) {
    if (get_local_id(0) != 0)
        return;
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (BUG != 2)
        *total += get_group_id(0); //~[1] race "lock" "mem_fence(CLK_GLOBAL_MEM_FENCE)"
    if (BUG != 1)
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
    if (BUG == 2)
        *total += get_group_id(0); //~[2] race
}
