// Each block waits for the sum of those before it.
//@ buffer sums: int[5] = 0
//@ buffer ready: int[5] = i == 0
//@ launch: chain(sums, ready) global=4 local=1
//@ expect sums = i * (i + 1) / 2
__global__ void chain(int *sums, volatile int *ready) {
    int b = blockIdx.x;
    while (!ready[b]) {}
    __threadfence();
    int before = sums[b]; //~ race
    sums[b + 1] = before + b + 1;
    if (!BUG) __threadfence();
    ready[b + 1] = 1;
}
