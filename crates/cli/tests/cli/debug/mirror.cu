// Its second launch writes one element too many.
struct Pair { float x; int n; };

__device__ float twice(float v) {
    return v * 2;
}

__global__ void mirror(float *data, int n) {
    __shared__ float tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Pair pair = {i < 100 ? data[i] + i : 0, n};
    tile[threadIdx.x] = twice(pair.x);
    __syncthreads();
    float v = __shfl_down_sync(~0u, tile[63 - threadIdx.x], 1);
    if (i <= n)
        data[i] = v;
}

int main() {
    float *data;
    cudaMalloc(&data, 100 * sizeof(float));
    cudaMemset(data, 0, 100 * sizeof(float));
    mirror<<<2, 64>>>(data, 99);
    mirror<<<2, 64>>>(data, 100);
    return cudaFree(data);
}
