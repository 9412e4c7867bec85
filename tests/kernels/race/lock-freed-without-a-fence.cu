// Threads of one warp take turns at a lock, which needs each to be scheduled by itself.
//@ buffer lock: int[1] = 0
//@ buffer total: int[1] = 0
//@ launch: add(lock, total) global=16 local=8
//@ expect total = 16
__global__ void add(int *lock, volatile int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total = *total + 1; //~ race
    if (!BUG) __threadfence();
    atomicExch(lock, 0);
}
