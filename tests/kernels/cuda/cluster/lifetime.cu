// A block's shared memory may be reached only while that block is known to run, whichever block happens to be first.
//@ options: -arch=sm_90
//@ buffer out: int[32]
//@ launch: fetch(out, 0) global=64 local=32
//@ launch: fetch(out, 1) global=64 local=32
//@ expect out = i
//@ launch: push(out) global=64 local=32
//@ expect out = 2 * i
//@ launch: count(out) global=128 local=32
//@ expect out[0] = 96
//@ launch: leave(out) global=128 local=64
//@ expect out = 5
#include "cluster.cuh"

__global__ void __cluster_dims__(2) fetch(int *out, int reader) {
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x;
    SYNC();
    if (BUG == 2) ARRIVE("");
    if (RANK == reader) out[threadIdx.x] = PEER(tile, 1 - reader)[threadIdx.x]; //~[1,2] use-after-free x64 "may have exited"
    // Execution is all that has to be ordered.
    if (BUG != 1 && BUG != 2) ARRIVE(".relaxed");
    if (BUG != 1) WAIT();
}

__global__ void __cluster_dims__(2) push(int *out) {
    __shared__ int tile[32];
    if (BUG != 3) {
        ARRIVE(".relaxed");
        WAIT();
    }
    if (RANK == 1) PEER(tile, 0)[threadIdx.x] = 2 * threadIdx.x; //~[3] use-after-free "of block 0" "may not have started"
    SYNC();
    if (RANK == 0) out[threadIdx.x] = tile[threadIdx.x];
}

// A count tells the first block that the others are done with it. Its loop never comes round unchanged.
__global__ void __cluster_dims__(4) count(int *out) {
    __shared__ int done;
    if (threadIdx.x == 0) done = 0;
    SYNC();
    if (RANK != 0) atomicAdd(PEER(&done, 0), 1);
    else if (threadIdx.x == 0) {
        int seen, tries = 0;
        while ((seen = atomicAdd(&done, 0)) < 96 && ++tries < 1 << 30) {}
        out[0] = seen;
    }
}

// The barrier waits for a warp that exits in place of arriving.
__global__ void __cluster_dims__(2) leave(int *out) {
    __shared__ int word;
    if (threadIdx.x == 0) word = 5;
    SYNC();
    if (threadIdx.x >= 32) {
        if (RANK == 0) out[threadIdx.x - 32] = *PEER(&word, 1);
        return;
    }
    SYNC();
}
