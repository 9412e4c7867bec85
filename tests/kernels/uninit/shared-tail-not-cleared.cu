// Threads past the end store nothing, yet the sum takes in their cells.
//@ buffer in: int[50] = 1
//@ buffer out: int[1]
//@ launch: sum(in, out, 50) global=64 local=64
//@ expect out = 50
__global__ void sum(const int *in, int *out, int n) {
    __shared__ int part[64];
    int t = threadIdx.x;
    if (t < n) part[t] = in[t];
    else if (!BUG) part[t] = 0;
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) part[t] += part[t + step];
    }
    if (t == 0) *out = part[0]; //~ uninitialized "part"
}
