#include "case.h"

__global__ void transpose(const int *in, int *out) {
    __shared__ int tile[16][17];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 16 + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void reverse(int *data, int stride) {
    extern __shared__ int staged[];
    staged[threadIdx.x * stride] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[(blockDim.x - 1 - threadIdx.x) * stride];
}

int main() {
    Array<int> in(256, identity), out(256);
    transpose<<<1, dim3(16, 16)>>>(in, out);
    EXPECT_EACH(out, i % 16 * 16 + i / 16);
    if (bug() != 1) CHECK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
    reverse<<<1, 256, 64 << 10>>>(in, 64); //~[1] api "65536 bytes of dynamic shared memory"
    if (bug()) return 0;
    EXPECT_EACH(in, 255 - i);
    return 0;
}
