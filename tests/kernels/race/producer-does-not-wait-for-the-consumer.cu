// Named barriers hand a buffer from one warp to the other, but not back.
//@ buffer out: int[32]
//@ launch: pipe(out, 3) global=64 local=64
//@ expect out = 3 * i + 3
__global__ void pipe(int *out, int rounds) {
    __shared__ int buffer[32];
    int lane = threadIdx.x % 32, sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x < 32) {
            buffer[lane] = lane + round; //~ race
            asm volatile("bar.sync 1, 64;" ::: "memory");
            if (!BUG) asm volatile("bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sum += buffer[lane];
            if (!BUG) asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    if (threadIdx.x >= 32) out[lane] = sum;
}
