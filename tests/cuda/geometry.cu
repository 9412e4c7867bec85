#include "case.h"

__global__ void number(int *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = 1000 * block + thread;
}

int main() {
    Array<int> out(24 * 30);
    number<<<dim3(2, 3, 4), dim3(5, 3, 2)>>>(out);
    EXPECT_EACH(out, 1000 * (i / 30) + i % 30);
    return 0;
}
