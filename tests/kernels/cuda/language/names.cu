// Findings use the source's names and elements, and leave out the toolkit's headers.
//@ also: -G
//@ buffer a: float[32] = 0
//@ buffer b: int[32] = 0
//@ launch: names(a, b, BUG) global=32 local=32
//@ expect b = 1

__device__ double totals[32];

__device__ void bump(int *at) {
    atomicAdd(at, 1); //~ out-of-bounds "`counts[32]`"
}

extern "C" __global__ void names(float *__restrict__ values /* , unused */,
                                 int counts[], int past) {
    __shared__ short tile[32];
    int i = threadIdx.x;
    tile[i + past] = i; //~ out-of-bounds "`tile[32]`"
    totals[i + past] = i; //~ out-of-bounds "`totals[32]`"
    bump(counts + i + past); //~ related "called from"
    __syncthreads();
    values[i + past] = tile[i % 31 + 1]; //~ out-of-bounds "`values[32]`"
}
