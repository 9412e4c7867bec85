//@ buffer x: float[32] = i
//@ buffer y: float[32]
//@ launch: scale(2, x, 0, y) global=32 local=32
//@ expect y = 2 * i
__global__ void scale(float alpha, const float *x, float beta, float *y) {
    float result = alpha * x[threadIdx.x];
    if (BUG || beta != 0) result += beta * y[threadIdx.x];
    y[threadIdx.x] = result; //~ uninitialized x32
}
