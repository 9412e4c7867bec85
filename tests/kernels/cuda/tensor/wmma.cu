// `nvcuda::wmma`, in every shape and layout, gives the bits that an H100 gives.
//@ options: -arch=sm_90
//@ buffer digest: uint[9] = 0
//@ launch: multiply(digest) global=32 local=32
//@ expect digest[0..5] = 0x95f2cc53, 0x28739ef7, 0x4aafe036, 0xb720e8f2, 0x4857ccee
//@ expect digest[5..9] = 0xc867e87d, 0xd4a1bcd3, 0xb47bf312, 0xaa487fc9
#include <mma.h>

#include "digest.cuh"
using namespace nvcuda::wmma;

template <int M, int N, int K, class Factor, class Stored, class Sum, class A, class B>
INLINE void product(unsigned *digest, unsigned *in, unsigned *out, layout_t from, layout_t to, unsigned keep, unsigned set) {
    for (int i = threadIdx.x; i < 1024; i += 32) in[i] = noise(i, 0) & keep | set, out[i] = 0;
    __syncwarp();
    fragment<matrix_a, M, N, K, Factor, A> a;
    fragment<matrix_b, M, N, K, Factor, B> b;
    fragment<accumulator, M, N, K, Sum> c;
    load_matrix_sync(a, (Stored *)in, 32);
    load_matrix_sync(b, (Stored *)(in + 64), 48);
    load_matrix_sync(c, (Sum *)in, 32, from);
    mma_sync(c, a, b, c);
    store_matrix_sync((Sum *)out, c, 32, to);
    __syncwarp();
    unsigned sum = 0;
    for (int i = threadIdx.x; i < 1024; i += 32) sum = mix(sum + out[i]);
    note(digest, 0, sum);
}

extern "C" __global__ void multiply(unsigned *digest) {
    __shared__ __align__(32) unsigned in[1024], out[1024];
    const layout_t rows = mem_row_major, columns = mem_col_major;
    const unsigned keep = 0x87ff87ff, half_one = 0x38003800, one = 0x3f003f00;
    product<16, 16, 16, half, half, float, row_major, col_major>(digest, in, out, rows, rows, keep, half_one);
    product<16, 16, 16, half, half, half, col_major, row_major>(digest + 1, in, out, columns, rows, keep, half_one);
    product<32, 8, 16, half, half, float, row_major, row_major>(digest + 2, in, out, rows, columns, keep, half_one);
    product<8, 32, 16, half, half, half, col_major, col_major>(digest + 3, in, out, rows, columns, keep, half_one);
    product<32, 8, 16, __nv_bfloat16, __nv_bfloat16, float, col_major, col_major>(digest + 4, in, out, rows, rows, keep, one);
    product<16, 16, 8, precision::tf32, float, float, row_major, row_major>(digest + 5, in, out, rows, rows, keep, one);
    product<16, 16, 16, signed char, signed char, int, col_major, col_major>(digest + 6, in, out, rows, rows, ~0u, 0);
    product<8, 32, 16, unsigned char, unsigned char, int, row_major, row_major>(digest + 7, in, out, columns, rows, ~0u, 0);
    product<8, 8, 4, double, double, double, col_major, col_major>(digest + 8, in, out, rows, columns, 0x801fffff, 0x3fe00000);
}
