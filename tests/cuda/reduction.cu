#include "case.h"

__global__ void sum(const int *in, int *total, int n, bool synchronizes) {
    __shared__ int part[128];
    int own = 0;
    for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += gridDim.x * 128) own += in[i];
    part[threadIdx.x] = own;
    __syncthreads();
    for (int step = 64; step > 0; step /= 2) {
        if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step]; //~[1] race
        if (synchronizes) __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, part[0]);
}

int main() {
    Array<int> in(5000, identity), total(1, zero);
    sum<<<3, 128>>>(in, total, in.count, !bug());
    if (!bug()) EXPECT(*total.fetch() == 5000 * 4999 / 2);
    return 0;
}
