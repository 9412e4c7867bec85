// The second launch depends on what no call's memory shows: a write of the host's, the heap, and the argument as its cluster size.
#include <cstdlib>

__global__ void set(int *managed, int **held) {
    *managed = 6;
    *held = (int *)malloc(sizeof(int));
    **held = 41;
}

__global__ void get(int *managed, int **held, int *out) {
    if (blockIdx.x == 0) out[0] = *managed, out[1] = **held, out[2] = __clusterSizeInBlocks();
}

int main(int, char **arguments) {
    int *managed, **held, *out;
    if (cudaMallocManaged(&managed, 4) || cudaMalloc(&held, 8) || cudaMalloc(&out, 12)) return 9;
    set<<<1, 1>>>(managed, held);
    if (cudaDeviceSynchronize()) return 9;
    *managed = 60;
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    size.val.clusterDim = {(unsigned)atoi(arguments[1]), 1, 1};
    cudaLaunchConfig_t config = {2, 1, 0, nullptr, &size, 1};
    return cudaLaunchKernelEx(&config, get, managed, held, out) || cudaDeviceSynchronize();
}
