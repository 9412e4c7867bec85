#include "case.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__global__ void calculate(const float *in, const unsigned *bits, float *reals, unsigned *words) {
    float one = in[0], tiny = in[1], x = in[2];
    reals[0] = __fadd_ru(one, tiny);
    reals[1] = __fadd_rz(one, tiny);
    reals[2] = __saturatef(x);
    reals[3] = __half2float(__hfma(__float2half(x), __float2half(x), __float2half(one)));
    reals[4] = __bfloat162float(__float2bfloat16(one + 1.0f / 256 + 1.0f / 4096));
    reals[5] = sinf(x) + exp((double)x);
    words[0] = __popc(bits[0]) + 100 * __clz(bits[0]);
    words[1] = __brev(bits[0]);
    words[2] = __byte_perm(bits[0], 0, 0x0123);
    words[3] = __umulhi(bits[1], bits[1]);
    words[4] = __float2int_rn(x) + 10 * __float2int_ru(x);
    asm("add.cc.u32 %0, %2, %2; addc.u32 %1, 0, 0;" : "=r"(words[5]), "=r"(words[6]) : "r"(bits[1]));
}

int main() {
    Array<float> in(3, [](int i) { return i == 0 ? 1.0f : i == 1 ? 1e-10f : 2.5f; }), reals(6);
    Array<unsigned> bits(2, [](int i) { return i ? ~0u : 0x00f01234u; }), words(7);
    calculate<<<1, 1>>>(in, bits, reals, words);
    const float exact[] = {nextafterf(1, 2), 1, 1, 7.25f, 1 + 1.0f / 128};
    const unsigned wanted[] = {809, 0x2c480f00, 0x3412f000, ~1u, 32, ~1u, 1};
    EXPECT(!memcmp(reals.fetch(), exact, sizeof exact) && fabs(reals.host[5] - sin(2.5) - exp(2.5)) < 1e-5);
    EXPECT_EACH(words, wanted[i]);
    return 0;
}
