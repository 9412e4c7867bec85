// A ring as CUTLASS has it: each block fetches half of a tile for both, and frees a slot in both.
//@ options: -arch=sm_90
//@ buffer in: int[384] = i
//@ buffer out: int[128]
//@ launch: ring(in, out) global=256 local=64
//@ expect out = 12 * (i % 32) + 2112
#include "cluster.cuh"

__global__ void __cluster_dims__(2) ring(const int *in, int *out) {
    __shared__ __align__(16) int tiles[2][64];
    __shared__ unsigned long long full[2], empty[2];
    int t = threadIdx.x, total = 0;
    if (t < 2) {
        INIT(full + t, 1);
        INIT(empty + t, BUG == 1 ? 1 : 2);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    ARRIVE(".relaxed");
    WAIT();
#pragma unroll 1
    for (int step = 0; step < (BUG == 2 ? 6 : 8); step++) {
        int slot = step % 2, parity = step / 2 % 2;
        if (t == 32) {
            // The last two steps only wait until the other block has no more use for this one.
            AWAIT(empty + slot, parity ^ 1); //~[3] related "also waiting"
            if (step >= 6) continue;
            EXPECT_BYTES(full + slot, 256);
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 128, [%2], %3;"
                         ::"r"(in_shared(tiles[slot] + 32 * RANK)), "l"(in + 64 * step + 32 * RANK), "r"(in_shared(full + slot)),
                         "h"((short)(BUG == 3 ? 1 << RANK : 3)) : "memory"); //~[1] race "another thread reads it" //~[1] race "an asynchronous copy"
        } else if (t < 32 && step < 6) {
            AWAIT(full + slot, parity); //~[3] deadlock
            total += tiles[slot][t] + tiles[slot][t + 32];
            __syncwarp();
            if (BUG == 1 ? t == RANK : t < 2)
                asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(empty + slot, t)) : "memory"); //~[2] use-after-free "may have exited"
        }
    }
    if (t < 32) out[blockIdx.x * 32 + t] = total;
}
