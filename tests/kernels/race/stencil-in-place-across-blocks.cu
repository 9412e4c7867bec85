// `__syncthreads` orders nothing between blocks.
//@ buffer a: int[129] = i
//@ buffer b: int[129] = 128
//@[0] launch: shift(a, b) global=128 local=64
//@[1] launch: shift(a, a) global=128 local=64
//@ expect b = i < 128 ? i + 1 : 128
__global__ void shift(const int *from, int *to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, next = from[i + 1];
    __syncthreads();
    to[i] = next; //~ race "different blocks"
}
