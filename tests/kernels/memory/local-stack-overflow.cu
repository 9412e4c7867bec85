// A traversal stack in local memory is one entry too short.
//@ buffer depth: int[32] = i % 9
//@ buffer out: int[32]
//@ launch: walk(depth, out) global=32 local=32
//@ expect out = i % 9 * (i % 9 + 1) / 2
__global__ void walk(const int *depth, int *out) {
    int stack[9 - BUG], top = 0, sum = 0;
#pragma unroll 1
    for (int level = 0; level <= depth[threadIdx.x]; level++) stack[top++] = level; //~ out-of-bounds x3
#pragma unroll 1
    while (top > 0) sum += stack[--top]; //~ out-of-bounds x3
    out[threadIdx.x] = sum;
}
