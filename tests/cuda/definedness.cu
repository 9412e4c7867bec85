// Bytes stay without a value, or get one, through copies and fills.
#include "case.h"

__global__ void count_set(const int *flags, int *count) {
    if (flags[threadIdx.x]) atomicAdd(count, 1); //~[1] uninitialized //~[2] uninitialized
}

int main() {
    Array<int> source(32), flags(32), count(1, zero);
    CHECK(cudaMemset(source, 1, bug() == 1 ? 60 : 64));
    CHECK(cudaMemcpy(source + 16, source.host, 64, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(flags, source, bug() == 2 ? 124 : 128, cudaMemcpyDeviceToDevice));
    count_set<<<1, 32>>>(flags, count);
    if (!bug()) EXPECT(*count.fetch() == 16);
    return 0;
}
