// Blocks outlive the launch that allocates them.
#include "case.h"

__global__ void build(int **lists) {
    int *list = (int *)malloc((threadIdx.x + 1) * sizeof(int));
    for (int i = 0; i <= threadIdx.x; i++) list[i] = i;
    lists[threadIdx.x] = list;
}

__global__ void add_up(int **lists, int *out) {
    int sum = 0;
    for (int i = 0; i <= threadIdx.x; i++) sum += lists[threadIdx.x][i]; //~[1] use-after-free
    out[threadIdx.x] = sum;
}

__global__ void release(int **lists) { free(lists[threadIdx.x]); }

int main() {
    size_t size;
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 4 << 20));
    CHECK(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
    EXPECT(size == 4 << 20);
    Array<int *> lists(16);
    Array<int> out(16);
    build<<<1, 16>>>(lists);
    if (bug()) release<<<1, 16>>>(lists);
    add_up<<<1, 16>>>(lists, out);
    if (bug()) return 0;
    release<<<1, 16>>>(lists);
    EXPECT_EACH(out, i * (i + 1) / 2);
    return 0;
}
