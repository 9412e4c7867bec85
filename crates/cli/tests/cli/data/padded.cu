// usage: padded FILLING FACTOR. The filling is what the argument's padding holds.
#include <cstdlib>
#include <cstring>
#include <cuda_bf16.h>

struct Job { char is_on; float *out; short factor; };

__global__ void scale(Job job, const __nv_bfloat16 *in) {
    if (job.is_on) job.out[0] = __bfloat162float(in[0]) * job.factor + FAULT;
}

int main(int, char **argv) {
    Job job;
    memset(&job, atoi(argv[1]), sizeof job);
    job.is_on = 1, job.factor = atoi(argv[2]);
    __nv_bfloat16 *in, value = __float2bfloat16(2.5f);
    cudaMalloc(&job.out, sizeof(float));
    cudaMalloc(&in, sizeof value);
    cudaMemcpy(in, &value, sizeof value, cudaMemcpyHostToDevice);
    scale<<<1, 1>>>(job, in);
    return cudaFree(in) || cudaFree(job.out);
}
