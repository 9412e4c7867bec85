//@ buffer out: int[32]
//@ launch: scratch(out, 3) global=32 local=32
//@ expect out = i + 2
__global__ void scratch(int *out, int n) {
    volatile int *block = (int *)malloc(n * sizeof(int));
    for (int j = 0; j < n; j++) block[j] = threadIdx.x + j;
    if (BUG == 1) free((void *)block);
    int last = block[n - 1 + (BUG == 2)]; //~[1] use-after-free x32 //~[2] out-of-bounds x32 "malloc"
    if (BUG != 1) free((void *)block);
    out[threadIdx.x] = last;
}
