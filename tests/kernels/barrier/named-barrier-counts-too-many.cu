//@ buffer out: int[64]
//@ launch: meet(out, 64 + 32 * BUG) global=64 local=64
//@ expect out = 1
__global__ void meet(int *out, int count) {
    asm volatile("bar.sync 1, %0;" ::"r"(count) : "memory"); //~ barrier-divergence
    out[threadIdx.x] = 1;
}
