// A shuffle makes its threads wait for each other, but orders no memory.
//@ buffer data: int[32] = i
//@ launch: rotate(data) global=32 local=32
//@ expect data = (i + 1) % 32 + 5
__global__ void rotate(int *data) {
    __shared__ int tile[32];
    int mine = data[threadIdx.x];
    tile[threadIdx.x] = mine;
    int fifth = __shfl_sync(~0u, mine, 5);
    if (!BUG) __syncwarp();
    data[threadIdx.x] = tile[(threadIdx.x + 1) % 32] + fifth; //~ race
}
