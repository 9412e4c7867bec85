// The holder waits at a barrier for those that wait for the lock.
//@ buffer lock: int[1] = 0
//@ buffer n: int[1] = 0
//@ launch: count(lock, n) global=32 local=32
//@ expect n = 32
kernel void count(global int *lock, global int *n) {
    while (atomic_xchg(lock, 1) != 0) {} //~ deadlock "work-item 1 and 30 others loop here"
    ++*n;
    if (BUG)
        barrier(CLK_GLOBAL_MEM_FENCE); //~ related "work-item 0 waits here"
    else
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}
