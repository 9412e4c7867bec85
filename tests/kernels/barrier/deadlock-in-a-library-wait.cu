// libcu++ reads the clock while it waits. That ends a wait with a time limit, and no other.
//@ options: -arch=sm_80 -w
//@ buffer out: int[32] = 0
//@ launch: patient(out) global=32 local=32
//@ expect out = 1
//@ launch: meet() global=32 local=32
#include <cuda/barrier>

__global__ void patient(int *out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0) init(&barrier, 33);
    __syncthreads();
    out[threadIdx.x] = !barrier.try_wait_for(barrier.arrive(), cuda::std::chrono::milliseconds(50));
}

__global__ void meet() {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0) init(&barrier, 32 + BUG);
    __syncthreads();
    barrier.arrive_and_wait(); //~ deadlock
}
