// The grid is rounded up to whole blocks, and the guard lets one thread too many through.
//@ buffer x: float[100] = i
//@ buffer y: float[100] = 1
//@ launch: axpy(2, x, y, 100) global=128 local=64
//@ expect y = 2 * i + 1
__global__ void axpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n + BUG) {
        float scaled = a * x[i]; //~ out-of-bounds x1 "thread"
        float old = y[i];        //~ out-of-bounds x1
        y[i] = old + scaled;     //~ out-of-bounds x1
    }
}
