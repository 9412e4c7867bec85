// The three ways to give a launch its clusters. Each block notes its rank in its cluster.
#include <cooperative_groups.h>

__device__ void note(unsigned *ranks) { ranks[blockIdx.x] = cooperative_groups::this_cluster().block_rank(); }
__global__ void by_launch(unsigned *ranks) { note(ranks); }
__global__ void by_function(unsigned *ranks) { note(ranks); }
__global__ void __cluster_dims__(8) by_source(unsigned *ranks) { note(ranks); }

const int BLOCKS = 16;

bool has_size(const unsigned *ranks, unsigned size) {
    unsigned last = 0;
    return !cudaMemcpy(&last, ranks + BLOCKS - 1, sizeof last, cudaMemcpyDefault) && last == size - 1;
}

int main() {
    unsigned *ranks;
    cudaMalloc(&ranks, BLOCKS * sizeof *ranks);
    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {BLOCKS, 1, 0, nullptr, &pairs, 1};
    cudaLaunchKernelEx(&config, by_launch, ranks);
    if (!has_size(ranks, 2)) return 7;

    cudaFuncSetAttribute(by_function, cudaFuncAttributeRequiredClusterWidth, 4);
    cudaFuncSetAttribute(by_function, cudaFuncAttributeRequiredClusterHeight, 1);
    cudaFuncSetAttribute(by_function, cudaFuncAttributeRequiredClusterDepth, 1);
    by_function<<<BLOCKS, 1>>>(ranks);
    if (!has_size(ranks, 4)) return 8;

    by_source<<<BLOCKS, 1>>>(ranks);
    if (!has_size(ranks, 8)) return 9;
    return cudaFree(ranks);
}
