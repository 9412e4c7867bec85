// A path out of the critical section keeps the lock.
//@ buffer lock: int[1] = 0
//@ buffer n: int[1] = 0
//@ launch: count(lock, n, 10) global=64 local=16
//@ expect n = 10
kernel void count(global int *lock, global int *n, int limit) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {} //~ deadlock "work-item 11 and 52 others loop here"
    if (*n < limit)
        ++*n;
    else if (BUG)
        return;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}
