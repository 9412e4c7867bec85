// Makes operands, and sums results into one word for each case. `gpu.py` prints the words that a GPU gives.
#define INLINE __device__ __forceinline__

INLINE unsigned mix(unsigned x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

INLINE unsigned noise(unsigned who, unsigned what) { return mix((blockIdx.x * 4096 + who) * 64 + what + 1); }

INLINE void note(unsigned *digest, unsigned what, unsigned word) {
    atomicAdd(digest, mix(word + noise(threadIdx.x, what)));
}

// A word of floats, or of integers if `fraction` is 0. Each of eight blocks has its own kind of value.
static __device__ __noinline__ unsigned operand(unsigned seed, int bits, int fraction) {
    if (!fraction) return blockIdx.x % 8 == 7 ? seed % 4096 + 0x7ffff800 : seed;
    unsigned word = 0, top = (1 << (bits - 1 - fraction)) - 1, bias = top / 2;
#pragma unroll 1
    for (int at = 0; at < 32; at += bits) {
        unsigned r = mix(seed + at), s = mix(r), digits = r % (1 << fraction), field;
        switch (blockIdx.x % 8) {
        case 0: field = bias - 2 + s % 4; break;
        case 1: field = bias - 7 + s % 12; break;
        case 2: field = s % 3; break;                                            // subnormal
        case 3: field = s & 256 ? digits = 0 : s % (bias + 4); break;            // sparse
        case 4: field = s % 61 ? s % top : top, digits *= s >> 8 & 1; break;     // infinities and NaNs
        case 5: field = s & 768 ? bias / 2 - s % (bias / 8 + 1) : digits = 0; break;  // products underflow
        case 6: field = 0, digits *= s % 16 == 0; break;                         // zeros of either sign
        default: field = bias + bias / 2 - s % 3;                                // sums overflow
        }
        word |= (r >> 31 << (bits - 1) | field << fraction | digits) << at;
    }
    return word;
}

INLINE unsigned in_shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }
