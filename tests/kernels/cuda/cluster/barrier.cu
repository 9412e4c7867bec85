// What the cluster's barrier orders, and how it can hang.
//@ options: -arch=sm_90
//@ buffer data: int[256]
//@ buffer out: int[256]
//@ launch: swap(data, out) global=256 local=64 cluster=2
//@ expect out = i ^ 64
//@ launch: alone(out) global=256 local=64
//@ expect out = i ^ 32
//@ launch: meet(out) global=256 local=64 cluster=4
//@ expect out = 3
#include "cluster.cuh"

__global__ void swap(int *data, int *out) {
    int i = blockIdx.x * 64 + threadIdx.x;
    data[i] = i; //~[2] race "no barrier orders different blocks"
    if (BUG != 1) asm volatile("fence.acq_rel.cluster;" ::: "memory");
    ARRIVE(".relaxed");
    WAIT();
    out[i] = data[i ^ (BUG == 2 ? 128 : 64)]; //~[1] race "of one cluster"
}

// Without clusters, each block is one.
__global__ void alone(int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = blockIdx.x * 64 + threadIdx.x;
    SYNC();
    out[blockIdx.x * 64 + threadIdx.x] = PEER(tile, 0)[threadIdx.x ^ 32];
}

__global__ void meet(int *out) {
    int t = threadIdx.x, rounds = 0;
#pragma unroll 1
    for (; rounds < (RANK == 3 ? 1 : 3); rounds++) {
        if (BUG == 3 && RANK == 1 && t >= 32) __syncthreads();
        if (BUG != 4 || RANK != 2) ARRIVE("");
        if (BUG == 5 && RANK == 0) ARRIVE(""); //~[5] barrier-divergence "again"
        WAIT(); //~[3,4] deadlock "wait at barriers"
    }
    out[blockIdx.x * 64 + t] = RANK == 3 ? 3 : rounds;
}
