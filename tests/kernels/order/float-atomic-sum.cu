//@ checks: default,order
//@ buffer in: float[64] = BUG && i == 0 ? 1e8 : 1
//@ buffer total: float[1] = 0
//@ launch: sum(in, total) global=64 local=32
//@ expect total = 64
__global__ void sum(const float *in, float *total) {
    atomicAdd(total, in[blockIdx.x * blockDim.x + threadIdx.x]); //~ order-dependent
}
