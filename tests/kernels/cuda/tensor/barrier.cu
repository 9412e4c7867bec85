// One warp fills a ring with bulk copies, and another empties it. libcu++'s barriers are `mbarrier`s.
//@ options: -arch=sm_90
//@ buffer in: int[192] = i
//@ buffer out: int[32]
//@ launch: ring(in, out) global=64 local=64
//@ expect out = 6 * i + 480
//@ launch: gather(in, out) global=32 local=32
//@ expect out = 2 * (31 - i)
#include <cuda/barrier>

#include "digest.cuh"
using Barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void ring(const int *in, int *out) {
    __shared__ __align__(16) int tiles[2][32];
    __shared__ unsigned long long full[2], empty[2];
    int t = threadIdx.x, total = 0;
    auto wait = [](unsigned long long *barrier, int parity) {
        asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }"
                     ::"r"(in_shared(barrier)), "r"(parity) : "memory"); //~[3] deadlock
    };
    if (t < 2) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(in_shared(full + t)) : "memory");
        asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(in_shared(empty + t)) : "memory");
    }
    __syncthreads();
#pragma unroll 1
    for (int step = 0; step < 6; step++) {
        int slot = step % 2, parity = step / 2 % 2;
        if (t == 32) {
            wait(empty + slot, parity ^ 1);
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(in_shared(full + slot)), "n"(BUG == 3 ? 256 : 128));
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                         ::"r"(in_shared(tiles[slot])), "l"(in + 32 * step), "r"(in_shared(full + slot)) : "memory"); //~[2] race
        } else if (t < 32) {
            wait(full + slot, parity);
            if (BUG == 2) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_shared(empty + slot)) : "memory");
            total += tiles[slot][t];
            if (BUG != 2) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_shared(empty + slot)) : "memory");
        }
    }
    if (t < 32) out[t] = total;
}

__global__ void gather(const int *in, int *out) {
    __shared__ int tile[32];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ Barrier barrier;
    int t = threadIdx.x;
    if (t == 0) init(&barrier, 32);
    __syncthreads();
    cuda::memcpy_async(tile + t, in + 2 * t, cuda::aligned_size_t<4>(4), barrier);
    if (BUG == 1) __syncthreads();
    else barrier.arrive_and_wait();
    out[t] = tile[31 - t]; //~[1] race "an asynchronous copy"
}
