// Threads that return before a barrier are not waited for. Those that go round it are a fault.
//@ buffer data: int[64] = i
//@ launch: reverse(data, 40) global=64 local=64
//@ expect data = i < 40 ? 39 - i : i
__global__ void reverse(int *data, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x, value = -1;
    if (!BUG && t >= n) return;
    if (t < n) {
        tile[t] = data[t];
        __syncthreads(); //~ barrier-divergence "skip"
        value = tile[n - 1 - t];
    }
    data[t] = value;
}
