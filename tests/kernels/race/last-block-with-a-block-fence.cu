// The block that counts last adds up the others' parts, which needs a fence for the whole device.
//@ buffer in: int[128] = i
//@ buffer parts: int[4]
//@ buffer done: uint[1] = 0
//@ buffer out: int[1]
//@ launch: sum(in, parts, done, out) global=128 local=32
//@ expect out = 8128
//@ expect done = 0
__global__ void sum(const int *in, volatile int *parts, unsigned *done, int *out) {
    __shared__ bool is_last;
    int mine = in[blockIdx.x * blockDim.x + threadIdx.x];
    for (int step = 16; step > 0; step /= 2) mine += __shfl_down_sync(~0u, mine, step);
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = mine; //~ related "earlier write"
        if (BUG == 0) __threadfence();
        if (BUG == 1) __threadfence_block();
        is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    mine = threadIdx.x < gridDim.x ? parts[threadIdx.x] : 0; //~[1,2] race
    for (int step = 16; step > 0; step /= 2) mine += __shfl_down_sync(~0u, mine, step);
    if (threadIdx.x == 0) *out = mine, *done = 0; //~[1,2] race "done"
}
