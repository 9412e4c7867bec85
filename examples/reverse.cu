// Reverses each block's part of an array through shared memory. A barrier is missing.
#include <cstdio>

const int COUNT = 256, BLOCK = 64;

__global__ void reverse(int *values) {
    __shared__ int tile[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    tile[t] = values[i];
    values[i] = tile[BLOCK - 1 - t];
}

int main() {
    int *values;
    if (cudaMallocManaged(&values, COUNT * sizeof(int))) return 9;
    for (int i = 0; i < COUNT; i++) values[i] = i;
    reverse<<<COUNT / BLOCK, BLOCK>>>(values);
    if (cudaDeviceSynchronize()) return 9;
    printf("%d %d %d ...\n", values[0], values[1], values[2]);
    return cudaFree(values);
}
