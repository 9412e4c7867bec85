// Before Hopper these are loops of compare-and-exchange. With -G their first guesses pass through casts and private memory.
//@ options: -arch=sm_80
//@ also: -G
//@ buffer sums: ushort[4] = 0
//@ launch: add(sums) global=64 local=64
//@ expect sums = 17024, 17024, 17024, 0
#include <cuda_bf16.h>

__global__ void add(__nv_bfloat16 *sums) {
    atomicAdd((__nv_bfloat162 *)sums, __floats2bfloat162_rn(1, 1));
    atomicAdd(sums + 2, __float2bfloat16(1));
}
