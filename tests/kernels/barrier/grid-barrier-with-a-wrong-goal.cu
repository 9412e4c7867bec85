// One thread of each block arrives, but the goal counts threads.
//@ buffer arrived: uint[1] = 0
//@ launch: meet(arrived) global=96 local=32
//@ expect arrived = 3
__global__ void meet(unsigned *arrived) {
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (*(volatile unsigned *)arrived < gridDim.x * (BUG ? blockDim.x : 1)) {} //~ deadlock
    }
    __syncthreads();
}
