#include "case.h"

__global__ void add(const float *a, const float *b, float *sum, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i]; //~[1] out-of-bounds "d_sum" //~[2] use-after-free "d_b"
}

int main() {
    const int n = 1000;
    float a[n], b[n], sum[n], *d_a, *d_b, *d_sum;
    for (int i = 0; i < n; i++) a[i] = i, b[i] = 0.5f * i;
    CHECK(cudaMalloc(&d_a, sizeof a));
    CHECK(cudaMalloc((void **)&d_b, sizeof b));
    CHECK(cudaMalloc(&d_sum, sizeof sum - (bug() == 1) * 4));
    CHECK(cudaMemcpy(d_a, a, sizeof a, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_b, b, sizeof b, cudaMemcpyHostToDevice));
    if (bug() == 2) CHECK(cudaFree(d_b));
    add<<<4, 256>>>(d_a, d_b, d_sum, n);
    CHECK(cudaGetLastError());
    if (bug()) _exit(0);
    CHECK(cudaMemcpy(sum, d_sum, sizeof sum, cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; i++) EXPECT(sum[i] == 1.5f * i);
    CHECK(cudaFree(d_a));
    CHECK(cudaFree(d_b));
    CHECK(cudaFree(d_sum));
    return 0;
}
