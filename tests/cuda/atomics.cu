#include "case.h"

struct Totals {
    int bins[4], least, most;
    unsigned wrapped, bits;
    float sum;
    unsigned long long wide;
    double precise;
};

__global__ void gather(Totals *totals) {
    __shared__ int bins[4];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x < 4) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd_block(&bins[i % 4], 1);
    atomicMin(&totals->least, 7 - i);
    atomicMax_system(&totals->most, i);
    atomicInc(&totals->wrapped, 9);
    atomicOr(&totals->bits, 1u << i % 20);
    atomicAdd(&totals->sum, 0.25f);
    atomicAdd(&totals->wide, 1ull << 33);
    atomicAdd(&totals->precise, 0.5);
    __syncthreads();
    if (threadIdx.x < 4) atomicAdd(&totals->bins[threadIdx.x], bins[threadIdx.x]);
}

int main() {
    Array<Totals> totals(1, [](int) { return Totals{}; });
    gather<<<4, 64>>>(totals);
    const Totals &got = *totals.fetch();
    for (int count : got.bins) EXPECT(count == 64);
    EXPECT(got.least == -248 && got.most == 255 && got.wrapped == 6 && got.bits == 0xfffff);
    EXPECT(got.sum == 64 && got.wide == 1ull << 41 && got.precise == 128);
    return 0;
}
