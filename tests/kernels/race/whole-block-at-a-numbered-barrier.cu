// Cooperative groups meet at a barrier that need not be aligned. It orders what came before it, and no more.
//@ buffer out: int[64]
//@ launch: mirror(out) global=64 local=64
//@ expect out = 63 - i
__global__ void mirror(int *out) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    tile[t] = t;
    __threadfence();
    __barrier_sync(0);
    int seen = tile[63 - t];
    if (!BUG) __barrier_sync(1);
    ((volatile int *)tile)[t] = -1; //~ race
    __barrier_sync(0);
    out[t] = seen;
}
