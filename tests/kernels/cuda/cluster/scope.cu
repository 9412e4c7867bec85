// A flag of cluster scope reaches the other block of its cluster, and no further.
//@ options: -arch=sm_90
//@ buffer flags: int[4] = 0
//@ buffer data: int[4]
//@ buffer out: int[4]
//@ launch: hand(flags, data, out) global=4 local=1 cluster=2
//@ expect out = 7 * (i ^ 1)
//@ launch: tally(out) global=64 local=32 cluster=2
//@ expect out[0] = 64
#include "cluster.cuh"

__global__ void hand(int *flags, int *data, int *out) {
    int own = blockIdx.x, other = own ^ (BUG == 1 ? 2 : 1), seen;
    data[own] = 7 * own;
    asm volatile("st.release.cluster.s32 [%0], 1;" ::"l"(flags + own) : "memory"); //~[1] race "use device scope"
    do asm volatile("ld.acquire.cluster.s32 %0, [%1];" : "=r"(seen) : "l"(flags + other) : "memory");
    while (!seen);
    out[own] = data[other]; //~[1] race
}

__global__ void tally(int *out) {
    __shared__ int sum;
    if (threadIdx.x == 0) sum = 0;
    SYNC();
    if (BUG == 2) asm volatile("red.relaxed.cta.shared::cluster.add.s32 [%0], 1;" ::"r"(in_block(&sum, 0)) : "memory"); //~[2] race "use cluster scope"
    else asm volatile("red.relaxed.cluster.shared::cluster.add.s32 [%0], 1;" ::"r"(in_block(&sum, 0)) : "memory");
    SYNC();
    if (threadIdx.x == 0 && RANK == 0) *out = sum;
}
