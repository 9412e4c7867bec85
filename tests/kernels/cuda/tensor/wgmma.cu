// The types of `wgmma`, and its layouts in shared memory, give the bits that an H100 gives.
//@ options: -arch=sm_90a
//@ buffer types: uint[8] = 0
//@ buffer layouts: uint[4] = 0
//@ launch: multiply(types) global=1024 local=128
//@ launch: lay_out(layouts) global=128 local=128
//@ expect types = 0xbde7c0ff, 0x800735a1, 0x4a851eb3, 0x111991ce, 0x2db0779a, 0xe0d733ed, 0x78c5c536, 0xb2f07d6b
//@ expect layouts = 0xccae1a17, 0x95581c6e, 0xac90ed26, 0x225443ae
#include "digest.cuh"

#define BEGIN "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned."
#define END "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"

INLINE unsigned long long describe(const void *start, unsigned leading, unsigned stride, unsigned swizzle) {
    return in_shared(start) >> 4 | leading << 12 | (unsigned long long)(stride >> 4 | swizzle << 30) << 32;
}

INLINE void publish() {
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
}

#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"
#define WGMMA(form, C, rest, a_bits, a_fraction, b_fraction, c_bits, c_fraction)                  \
    {                                                                                             \
        unsigned a[4], c[4];                                                                      \
        for (int i = 0; i < 4; i++) {                                                             \
            a[i] = operand(noise(threadIdx.x, i), a_bits, a_fraction);                            \
            c[i] = operand(noise(threadIdx.x, 8 + i), c_bits, c_fraction);                        \
            if (blockIdx.x % 8 == 5 && threadIdx.x & 1) c[i] = 0;                                 \
        }                                                                                         \
        if (threadIdx.x < 64) b[threadIdx.x] = operand(noise(threadIdx.x, 4), a_bits, b_fraction); \
        publish();                                                                                \
        asm volatile(BEGIN form " " C ", {%4, %5, %6, %7}, %8, " rest END                         \
                     : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])                             \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(describe(b, 128, 256, 0)) : "memory"); \
        for (int i = 0; i < (sizeof(C) == sizeof(C2) ? 2 : 4); i++) note(digest, i, c[i]);        \
        digest++;                                                                                 \
        __syncthreads();                                                                          \
    }

extern "C" __global__ void multiply(unsigned *digest) {
    __shared__ __align__(128) unsigned b[64];
    WGMMA("m64n8k16.f32.f16.f16", C4, "1, -1, 1, 0", 16, 10, 10, 32, 23)
    WGMMA("m64n8k16.f16.f16.f16", C2, "1, 1, 1, 0", 16, 10, 10, 16, 10)
    WGMMA("m64n8k16.f32.bf16.bf16", C4, "0, 1, -1, 0", 16, 7, 7, 32, 23)
    WGMMA("m64n8k8.f32.tf32.tf32", C4, "1, 1, 1", 32, 23, 23, 32, 23)
    WGMMA("m64n8k32.f32.e4m3.e5m2", C4, "1, 1, 1", 8, 3, 2, 32, 23)
    WGMMA("m64n8k32.f16.e5m2.e4m3", C2, "1, 1, 1", 8, 2, 3, 16, 10)
    WGMMA("m64n8k32.s32.s8.u8", C4, "1", 8, 0, 0, 32, 0)
    WGMMA("m64n8k32.satfinite.s32.s8.s8", C4, "1", 8, 0, 0, 32, 0)
}

#define LAYOUT(transposed)                                                                                  \
    asm volatile(BEGIN "m64n24k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11}, %12, %13, " \
                       "1, 1, 1, " transposed END                                                           \
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]), "+f"(c[4]), "+f"(c[5]), "+f"(c[6]),      \
                   "+f"(c[7]), "+f"(c[8]), "+f"(c[9]), "+f"(c[10]), "+f"(c[11])                             \
                 : "l"(describe(tile, 2048, 1024, swizzle)), "l"(describe(tile + 256, 1024, 2048, swizzle)) \
                 : "memory");

extern "C" __global__ void lay_out(unsigned *digest) {
    __shared__ __align__(1024) unsigned tile[2560];
    for (int i = threadIdx.x; i < 2560; i += 128) tile[i] = noise(i, 0) & 0x87ff87ff | 0x38003800;
    publish();
#pragma unroll 1
    for (int swizzle = 0; swizzle < 4; swizzle++) {
        float c[12] = {};
        LAYOUT("0, 1")
        LAYOUT("1, 0")
        for (int i = 0; i < 12; i++) note(digest + swizzle, i, __float_as_uint(c[i]));
    }
}
