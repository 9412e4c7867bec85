// Every type and shape of `mma.sync`, and the moves of fragments, give the bits that an H100 gives.
//@ options: -arch=sm_90
//@ buffer products: uint[20] = 0
//@ buffer moves: uint[6] = 0
//@ launch: multiply(products) global=256 local=32
//@ launch: move(moves) global=64 local=64
//@ expect products[0..5] = 0xfda564d9, 0x58db0121, 0xdae234b3, 0xd853aa41, 0x22cd2bd6
//@ expect products[5..10] = 0xd3e71aa4, 0xcf14ab82, 0xd5825082, 0x60a9f73e, 0xf420b399
//@ expect products[10..15] = 0x4a454373, 0xb88aafb8, 0xdf3caed2, 0x9b0a9cbf, 0x9e81d784
//@ expect products[15..20] = 0x58a9d2b6, 0xcdf9a221, 0xfb0df66d, 0x55fc238, 0xa298966e
//@ expect moves = 0x8a77e0f7, 0x4f95c32c, 0x60cfa0d, 0x36bf45dd, 0x62b10e5a, 0xbc220879
#include "digest.cuh"

#define A1 "{%4}"
#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define B1 "{%8}"
#define B2 "{%8, %9}"
#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"
#define MMA(form, A, B, C, a_bits, a_fraction, b_fraction, c_bits, c_fraction)                     \
    {                                                                                              \
        unsigned a[4], b[2], c[4];                                                                 \
        for (int i = 0; i < 4; i++) {                                                              \
            a[i] = operand(noise(threadIdx.x, i), a_bits, a_fraction);                             \
            c[i] = operand(noise(threadIdx.x, 8 + i), c_bits, c_fraction);                         \
            if (i < 2) b[i] = operand(noise(threadIdx.x, 4 + i), a_bits, b_fraction);              \
            if (blockIdx.x % 8 == 5 && threadIdx.x & 1) c[i] = 0;                                  \
        }                                                                                          \
        asm volatile("mma.sync.aligned." form " " C ", " A ", " B ", " C ";"                       \
                     : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])                              \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));          \
        for (int i = 0; i < (sizeof(C) == sizeof(C2) ? 2 : 4); i++) note(digest, i, c[i]);         \
        digest++;                                                                                  \
    }
#define DOUBLES(shape, A, B, C)                                                                    \
    {                                                                                              \
        double v[16];                                                                              \
        for (int i = 0; i < 16; i++) v[i] = (int)noise(threadIdx.x, i) / 3e8;                      \
        asm volatile("mma.sync.aligned." shape ".row.col.f64.f64.f64.f64 " C ", " A ", " B ", " C ";" \
                     : "+d"(v[0]), "+d"(v[1]), "+d"(v[2]), "+d"(v[3])                              \
                     : "d"(v[4]), "d"(v[5]), "d"(v[6]), "d"(v[7]), "d"(v[8]), "d"(v[9]), "d"(v[10]), \
                       "d"(v[11]), "d"(v[12]), "d"(v[13]), "d"(v[14]), "d"(v[15]));                \
        for (int i = 0; i < (sizeof(C) == sizeof(C2) ? 2 : 4); i++) note(digest, i, __double2loint(v[i])); \
        digest++;                                                                                  \
    }

extern "C" __global__ void multiply(unsigned *digest) {
    MMA("m16n8k16.row.col.f32.f16.f16.f32", A4, B2, C4, 16, 10, 10, 32, 23)
    MMA("m16n8k8.row.col.f32.f16.f16.f32", A2, B1, C4, 16, 10, 10, 32, 23)
    MMA("m16n8k16.row.col.f16.f16.f16.f16", A4, B2, C2, 16, 10, 10, 16, 10)
    MMA("m16n8k8.row.col.f16.f16.f16.f16", A2, B1, C2, 16, 10, 10, 16, 10)
    MMA("m16n8k16.row.col.f32.bf16.bf16.f32", A4, B2, C4, 16, 7, 7, 32, 23)
    MMA("m16n8k8.row.col.f32.bf16.bf16.f32", A2, B1, C4, 16, 7, 7, 32, 23)
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32", A4, B2, C4, 32, 23, 23, 32, 23)
    MMA("m16n8k4.row.col.f32.tf32.tf32.f32", A2, B1, C4, 32, 23, 23, 32, 23)
    MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", A4, B2, C4, 8, 3, 2, 32, 23)
    MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", A4, B2, C4, 8, 2, 3, 32, 23)
    MMA("m16n8k32.row.col.s32.s8.u8.s32", A4, B2, C4, 8, 0, 0, 32, 0)
    MMA("m16n8k32.row.col.satfinite.s32.s8.s8.s32", A4, B2, C4, 8, 0, 0, 32, 0)
    MMA("m16n8k16.row.col.s32.u8.s8.s32", A2, B1, C4, 8, 0, 0, 32, 0)
    MMA("m8n8k16.row.col.satfinite.s32.u8.u8.s32", A1, B1, C2, 8, 0, 0, 32, 0)
    MMA("m16n8k64.row.col.s32.s4.u4.s32", A4, B2, C4, 4, 0, 0, 32, 0)
    MMA("m8n8k32.row.col.s32.s4.s4.s32", A1, B1, C2, 4, 0, 0, 32, 0)
    DOUBLES("m8n8k4", A1, "{%12}", C2)
    DOUBLES("m16n8k4", A2, "{%12}", C4)
    DOUBLES("m16n8k8", A4, "{%12, %13}", C4)
    DOUBLES("m16n8k16", "{%4, %5, %6, %7, %8, %9, %10, %11}", "{%12, %13, %14, %15}", C4)
}

#define MOVE(text)                                                                                  \
    asm volatile(text : "+r"(r[0]), "+r"(r[1]), "+r"(r[2]), "+r"(r[3]) : "r"(in_shared(row)), "l"(row) : "memory"); \
    __syncthreads();                                                                                \
    for (int i = 0; i < 4; i++) note(digest, i, r[i] + 3 * tile[threadIdx.x * 4 + i]);              \
    __syncthreads();                                                                                \
    digest++;

extern "C" __global__ void move(unsigned *digest) {
    __shared__ __align__(16) unsigned tile[256];
    unsigned r[4] = {}, *row = &tile[threadIdx.x * 5 % 64 * 4];
    for (int i = 0; i < 4; i++) tile[threadIdx.x * 4 + i] = noise(threadIdx.x, i);
    __syncthreads();
    MOVE("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];")
    MOVE("ldmatrix.sync.aligned.m8n8.x2.trans.b16 {%2, %1}, [%5];")
    MOVE("movmatrix.sync.aligned.m8n8.trans.b16 %0, %3;")
    MOVE("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%4], {%0, %1, %2, %3};")
    MOVE("stmatrix.sync.aligned.m8n8.x1.b16 [%5], {%2};")
    MOVE("ldmatrix.sync.aligned.m8n8.x1.shared::cta.b16 {%3}, [%4];")
}
