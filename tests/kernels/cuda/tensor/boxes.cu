// Tensor copies of boxes that stick out of their tensor, in each swizzle, move the bytes that an H100 moves.
//@ options: -arch=sm_90
//@ buffer maps: uint[128] = 0
//@ buffer tensor: uint[2048] = 0
//@ buffer digest: uint[8] = 0
//@ launch: describe(maps, tensor) global=4 local=4
//@ launch: copy(maps, tensor, digest) global=64 local=64
//@ expect digest = 0xccf5ec9e, 0xe21ddb1d, 0x2689d4c, 0x42ef75e5, 0x56431db8, 0xd4ac871c, 0xf557d6f4, 0xe2d1a7ed
#include "digest.cuh"

// What `cuTensorMapEncodeTiled` gives for 37 x 9 x 3 words with strides of 176 and 2,048 bytes, and boxes of N x 8 x 2.
extern "C" __global__ void describe(unsigned *maps, unsigned *tensor) {
    unsigned swizzle = threadIdx.x, *map = maps + 32 * swizzle, width = swizzle ? 4 << swizzle : 12;
    *(unsigned **)map = tensor;
    map[2] = 0x120 | swizzle << 13, map[3] = 11, map[4] = 128;
    map[8] = 36, map[9] = 8, map[10] = 2;
    map[13] = (width - 1) << 24, map[14] = 0x107, map[16] = 64 * width, map[18] = swizzle ? 128 << swizzle : 16;
}

extern "C" __global__ void copy(const unsigned *maps, unsigned *tensor, unsigned *digest) {
    __shared__ __align__(1024) unsigned tile[512];
    __shared__ unsigned long long barrier;
    unsigned t = threadIdx.x, full = in_shared(&barrier), sum;
    if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(full) : "memory");
#pragma unroll 1
    for (int swizzle = 0; swizzle < 4; swizzle++) {
        const unsigned *map = maps + 32 * swizzle;
        for (int i = t; i < 2048; i += 64) tile[i % 512] = tensor[i] = noise(i, swizzle);
        asm volatile("fence.proxy.async;" ::: "memory");
        __syncthreads();
        if (t == 0) {
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full), "r"(map[16]));
            asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%3, -2, 1}], [%2];"
                         ::"r"(in_shared(tile)), "l"(map), "r"(full), "r"(swizzle % 2 ? -4 : 28) : "memory");
        }
        __syncthreads();
        if (BUG != 1)
            asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }"
                         ::"r"(full), "r"(swizzle % 2) : "memory");
        sum = 0;
        for (int i = t; i < 512; i += 64) sum = mix(sum + tile[i]); //~[1] race "no mbarrier wait"
        note(digest + swizzle, 0, sum);
        if (t == 0 && BUG != 1)
            asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {32, 3, 2}], [%0];"
                         "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"r"(in_shared(tile)), "l"(map) : "memory");
        __syncthreads();
        for (int i = t; i < 2048; i += 64) sum = mix(sum + __ldcv(tensor + i));
        note(digest + 4 + swizzle, 0, sum);
        if (BUG == 1) break;
    }
}
