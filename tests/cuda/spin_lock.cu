// Threads of one warp contend for a lock, which needs them to be scheduled independently.
#include "case.h"

__global__ void count(int *lock, volatile int *total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}

int main() {
    Array<int> lock(1, zero), total(1, zero);
    count<<<2, 40>>>(lock, total);
    EXPECT(*total.fetch() == 80);
    return 0;
}
