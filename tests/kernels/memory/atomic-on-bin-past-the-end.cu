// The largest value falls into a bin of its own. The finding is at the caller's line, not in CUDA's header.
//@ buffer values: float[64] = i / 63.0
//@ buffer bins: int[4] = 0
//@ launch: histogram(values, bins, 4) global=64 local=32
//@ expect bins = 16
__global__ void histogram(const float *values, int *bins, int count) {
    int bin = values[blockIdx.x * blockDim.x + threadIdx.x] * count;
    atomicAdd(&bins[BUG ? bin : min(bin, count - 1)], 1); //~ out-of-bounds x1
}
