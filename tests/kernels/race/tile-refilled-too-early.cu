// The second barrier of a tiled product is missing.
//@ buffer a: float[256] = 1
//@ buffer c: float[256]
//@ launch: square(a, c, 16) global=16,16 local=8,8
//@ expect c = 16
__global__ void square(const float *a, float *c, int n) {
    __shared__ float left[8][8], right[8][8];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 8 + x, row = blockIdx.y * 8 + y;
    float sum = 0;
#pragma unroll 1
    for (int t = 0; t < n; t += 8) {
        left[y][x] = a[row * n + t + x];       //~ race "left"
        right[y][x] = a[(t + y) * n + column]; //~ race "right"
        __syncthreads();
        for (int k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
        if (!BUG) __syncthreads();
    }
    c[row * n + column] = sum;
}
