// What a GPU leaves undefined, and what we lack, is named.
//@ options: -arch=sm_90
//@ buffer out: uint[1] = 0
//@ launch: refused(out) global=32 local=32
//@ expect out = 7
#include "digest.cuh"

__global__ void refused(unsigned *out) {
    __shared__ unsigned long long barrier;
    unsigned word = 7, c = 0, d = 0, at = in_shared(&barrier);
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(at), "n"(BUG == 1 ? 31 : 32));
    __syncthreads();
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at)); //~[1] unsupported "more arrivals"
    if (BUG == 2 && threadIdx.x == 31) return;
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(c)); //~[2] unsupported "fewer than 32 threads"
    if (BUG == 3) asm volatile("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc {%0, %1}, {%2}, {%2}, {%0, %1};" : "+r"(c), "+r"(d) : "r"(word)); //~[3] unsupported "m8n8k128"
    if (BUG == 4) asm volatile("discard.global.L2 [%0], 128;" ::"l"(out)); //~[4] unsupported "discard"
    if (threadIdx.x == 0) *out = word + c + d;
}
