// The exchange crosses warps, so the warp's barrier is too narrow.
//@ buffer data: int[64] = i
//@ launch: reverse(data) global=64 local=64
//@ expect data = 63 - i
__global__ void reverse(int *data) {
    __shared__ int tile[64];
    tile[threadIdx.x] = data[threadIdx.x]; //~ related "earlier write"
    if (BUG) __syncwarp(); else __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x]; //~ race "__syncthreads"
}
