// The tile has no room for its halo, which lands in the array that follows it.
//@ buffer in: int[65] = i
//@ buffer out: int[64]
//@ launch: difference(in, out) global=64 local=64
//@ expect out = 3
__global__ void difference(const int *in, int *out) {
    __shared__ int tile[65 - BUG];
    __shared__ int weights[64];
    int t = threadIdx.x;
    weights[63 - t] = 3;
    for (int j = t; j < 65; j += blockDim.x) tile[j] = in[j]; //~ out-of-bounds x1 "tile"
    __syncthreads();
    int next = tile[t + 1]; //~ out-of-bounds x1 "tile"
    out[t] = weights[t] * (next - tile[t]);
}
