// Two stages of `cp.async`. A tile may be read only after its copy has been waited for, and then a barrier.
//@ options: -arch=sm_80
//@ buffer in: int[256] = i
//@ buffer out: int[64]
//@ launch: sum(in, out) global=64 local=64
//@ expect out = 4 * (63 - i) + 384
#include <cuda_pipeline_primitives.h>

__global__ void sum(const int *in, int *out) {
    __shared__ int tiles[2][64];
    int t = threadIdx.x, total = 0;
#pragma unroll 1
    for (int step = 0; step <= 4; step++) {
        if (step < 4) __pipeline_memcpy_async(&tiles[step % 2][t], &in[step * 64 + t], 4); //~[3] race "while another thread reads it"
        //~[1]^ race "is written while an asynchronous copy writes it"
        __pipeline_commit();
        if (step == 0) continue;
        __pipeline_wait_prior(BUG == 1 ? 2 : 1);
        if (BUG != 2) __syncthreads();
        total += tiles[(step - 1) % 2][63 - t]; //~[1] race "while an asynchronous copy writes it" "no cp.async.wait_group"
        //~[2]^ race "put a __syncthreads() after it"
        if (BUG != 3) __syncthreads();
    }
    out[t] = total;
}
