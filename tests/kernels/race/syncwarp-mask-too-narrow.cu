// Each half of the warp meets by itself, and then reads from the other.
//@ buffer data: int[32] = i
//@ launch: swap(data, 8 + 8 * BUG) global=32 local=32
//@ expect data = i ^ 8
__global__ void swap(int *data, int distance) {
    __shared__ int tile[32];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    data[threadIdx.x] = tile[threadIdx.x ^ distance]; //~ race
}
