// The last warp of a classic reduction leans on `volatile` and lockstep, which ended with Volta.
//@ buffer in: int[64] = i
//@ buffer out: int[1]
//@ launch: sum(in, out) global=64 local=64
//@ expect out = 2016
__global__ void sum(const int *in, int *out) {
    __shared__ volatile int part[64];
    int t = threadIdx.x;
    part[t] = in[t];
    __syncthreads();
    if (t >= 32) return;
    int mine = part[t];
#pragma unroll 1
    for (int step = 32; step > 0; step /= 2) {
        mine += part[t + step]; //~ race "one warp" "__syncwarp"
        if (!BUG) __syncwarp();
        part[t] = mine;
        if (!BUG) __syncwarp();
    }
    if (t == 0) *out = mine;
}
