//@ checks: default,nan
//@ buffer x: float[32] = 100
//@ buffer y: float[32]
//@ launch: softmax(x, y) global=32 local=32
//@ expect y = 1 / 32.0 within 1e-6
__global__ void softmax(const float *x, float *y) {
    float mine = x[threadIdx.x], top = mine;
    for (int step = 16; step > 0; step /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
    float power = __expf(BUG ? mine : mine - top), sum = power;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    y[threadIdx.x] = power / sum; //~ nan x32
}
