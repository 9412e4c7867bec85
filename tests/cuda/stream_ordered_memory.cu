#include "case.h"

__global__ void fill(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
    cudaStream_t stream, other;
    cudaMemPool_t pool;
    uint64_t threshold = 1 << 20;
    int *d_scratch, got[32];
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamCreate(&other));
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    for (int round = 0; round < 3; round++) {
        CHECK(cudaMallocAsync(&d_scratch, sizeof got, stream));
        fill<<<1, 32, 0, stream>>>(d_scratch);
        if (!bug()) CHECK(cudaMemcpyAsync(got, d_scratch, sizeof got, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaFreeAsync(d_scratch, bug() ? other : stream)); //~[1] unordered "d_scratch"
    }
    CHECK(cudaStreamSynchronize(stream));
    for (int i = 0; i < 32 && !bug(); i++) EXPECT(got[i] == i);
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaStreamDestroy(other));
    return 0;
}
