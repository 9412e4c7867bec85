// Only half of the warp shuffles, while the other half waits for the block.
//@ buffer data: int[32] = i
//@ launch: pair(data) global=32 local=32
//@ expect data = i < 16 ? i ^ 1 : i
__global__ void pair(int *data) {
    int value = data[threadIdx.x];
    if (threadIdx.x < 16) value = __shfl_xor_sync(BUG ? ~0u : 0xffffu, value, 1); //~ barrier-divergence
    __syncthreads();
    data[threadIdx.x] = value;
}
