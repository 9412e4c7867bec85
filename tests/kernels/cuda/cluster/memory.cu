// Each block of a cluster reads its neighbour's shared memory, and all of them add to the first one's.
//@ options: -arch=sm_90
//@ buffer out: int[512]
//@ buffer sums: int[2]
//@ launch: rotate(out, sums, 0) global=512 local=64
//@ expect out = i / 256 * 256 + (i + 64) % 256
//@ expect sums = 32640, 98176
#include "cluster.cuh"

__global__ void __cluster_dims__(4) rotate(int *out, int *sums, int zero) {
    __shared__ int tile[64], sum;
    int t = threadIdx.x, i = blockIdx.x * 64 + t, next = (RANK + 1) % (BUG == 3 ? 5 : 4);
    if (BUG != 4 || t != 7 || RANK != 2) tile[t] = i;
    if (t == 0) sum = 0;
    SYNC();
    int value = PEER(tile, next)[t + zero + (BUG == 2)]; //~[2] out-of-bounds "`tile[64]`" "of block 0" //~[3] out-of-bounds "rank 4, but the cluster has 4 blocks"
    if (BUG == 1) tile[t] = 0; //~[1] race "no cluster.sync()" "of one cluster"
    atomicAdd(PEER(&sum, 0), i);
    SYNC();
    out[i] = value + zero; //~[4] uninitialized "`tile[7]`" "of block 2"
    if (t == 0 && RANK == 0) sums[blockIdx.x / 4] = sum;
}
