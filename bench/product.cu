// Prints the seconds that the first launch of a 1024 x 1024 x 1024 matrix product in tiles of 16 x 16 takes.
#include <chrono>
#include <cstdio>
#include <vector>

const int N = 1024;

__global__ void product(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

int main() {
    std::vector<float> a(N * N), c(N * N);
    for (int i = 0; i < N * N; i++) a[i] = i % 13;
    size_t bytes = a.size() * sizeof(float);
    float *in, *out;
    if (cudaMalloc(&in, bytes) || cudaMalloc(&out, bytes) || cudaMemcpy(in, a.data(), bytes, cudaMemcpyDefault)) return 9;

    auto start = std::chrono::steady_clock::now();
    product<<<dim3(N / 16, N / 16), dim3(16, 16)>>>(in, in, out, N);
    if (cudaDeviceSynchronize()) return 9;
    printf("%.3f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());

    if (cudaMemcpy(c.data(), out, bytes, cudaMemcpyDefault)) return 9;
    for (int row = 0; row < N; row++) {
        float wanted = 0;
        for (int k = 0; k < N; k++) wanted += a[row * N + k] * a[k * N + N - 1 - row];
        if (c[row * N + N - 1 - row] != wanted) return 9;
    }
    return cudaFree(in) || cudaFree(out);
}
