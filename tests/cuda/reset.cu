// A reset frees all memory and starts variables again, and kernels can still be launched.
#include "case.h"

__device__ int launches = 10;

__global__ void count(int *out) { *out = ++launches; }

int main() {
    for (int round = 0; round < 2; round++) {
        int *d_out, got;
        cudaStream_t stream;
        CHECK(cudaMalloc(&d_out, sizeof got));
        CHECK(cudaStreamCreate(&stream));
        count<<<1, 1, 0, stream>>>(d_out);
        CHECK(cudaMemcpy(&got, d_out, sizeof got, cudaMemcpyDeviceToHost));
        EXPECT(got == 11);
        CHECK(cudaDeviceReset());
    }
    return 0;
}
