//@ buffer total: int[1] = 0
//@ launch: count(total) global=128 local=32
//@ expect total = 128
__global__ void count(int *total) {
#if BUG
    atomicAdd_block(total, 1); //~ race "scope"
#else
    atomicAdd(total, 1);
#endif
}
