// A tile may not change while a `wgmma` reads it. A sum is undefined only if its own row or column is.
//@ options: -arch=sm_90a
//@ buffer out: float[128]
//@ launch: square(out) global=128 local=128
//@ expect out = 16
#include "digest.cuh"

__global__ void square(float *out) {
    __shared__ __align__(128) unsigned a[512], b[64];
    int t = threadIdx.x;
    // The upper half of each warp's rows is padding.
    for (int i = t; i < 512; i += 128)
        if (i % 128 < 64) a[i] = 0x3c003c00;
    if (t < 64) b[t] = 0x3c003c00;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    const unsigned long long steps = 16ull << 32 | 8 << 16;
    float c[4];
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 0, 1, 1, 0, 0;"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %6;"
                 : "=f"(c[0]), "=f"(c[1]), "=f"(c[2]), "=f"(c[3])
                 : "l"(steps | in_shared(a) >> 4), "l"(steps | in_shared(b) >> 4), "n"(BUG == 1) : "memory");
    __syncthreads();
    if (t < 64) b[t] = 0; //~[1] race "while a wgmma reads it" "no wgmma.wait_group"
    out[t] = c[BUG == 2 ? 2 : 1]; //~[2] uninitialized
}
