// They round towards zero and saturate, and a NaN gives zero.
//@ options: -arch=sm_90
//@ buffer in: float[6] = -200, -3.5, 0.75, 130, 300, nan
//@ buffer signs: char[6]
//@ buffer bytes: uchar[6]
//@ launch: narrow(in, signs, bytes) global=6 local=6
//@ expect signs = -128, -3, 0, 127, 127, 0
//@ expect bytes = 0, 0, 0, 130, 255, 0
#include <cuda_bf16.h>

__global__ void narrow(const float *in, signed char *signs, unsigned char *bytes) {
    __nv_bfloat16 value = in[threadIdx.x];
    signs[threadIdx.x] = __bfloat162char_rz(value);
    bytes[threadIdx.x] = __bfloat162uchar_rz(value);
}
