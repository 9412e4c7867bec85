// An instruction for `.shared::cta` takes only addresses with the block's own rank. An H100 faults on all of these bugs.
//@ options: -arch=sm_90
//@ checks: all
//@ buffer out: int[64]
//@ launch: read(out) global=64 local=32
//@ expect out = i
//@ launch: rows(out) global=64 local=32
//@ expect out = i
#include "cluster.cuh"

__global__ void __cluster_dims__(2) read(int *out) {
    __shared__ int tile[32];
    __shared__ unsigned long long full;
    int t = threadIdx.x, i = blockIdx.x * 32 + t, value;
    tile[t] = i;
    if (t == 0) INIT(&full, 32);
    SYNC();
    unsigned word = in_block(tile + t, RANK ^ (BUG == 1)) & (BUG == 2 ? 0xffffff : ~0u);
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(word) : "memory"); //~[1,2] out-of-bounds "only its own block's"
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_block(&full, RANK ^ (BUG == 3))) : "memory"); //~[3] out-of-bounds "only its own block's"
    SYNC();
    out[i] = value;
}

// Only eight threads give `ldmatrix.x1` an address.
__global__ void __cluster_dims__(2) rows(int *out) {
    __shared__ __align__(16) int tile[32];
    int t = threadIdx.x, i = blockIdx.x * 32 + t;
    tile[t] = i;
    __syncthreads();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out[i]) : "r"(t < 8 ? in_shared(tile + 4 * t) : 0) : "memory");
}
