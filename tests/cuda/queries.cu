#include "case.h"

__global__ void __launch_bounds__(128) bounded(int *out) {
    __shared__ int staged[256];
    staged[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void count_multiprocessors(int *out) { asm("mov.u32 %0, %%nsmid;" : "=r"(*out)); }

int attribute(cudaDeviceAttr which) {
    int value;
    CHECK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

int main() {
    int count, grid, block, resident;
    cudaDeviceProp device;
    CHECK(cudaGetDeviceCount(&count));
    CHECK(cudaGetDeviceProperties(&device, 0));
    EXPECT(count >= 1 && *device.name && device.major >= 8 && device.warpSize == 32 && device.maxThreadsDim[2] == 64);
    EXPECT(device.sharedMemPerBlock == 48 << 10 && device.totalConstMem == 64 << 10 && device.maxGridSize[1] == 65535);
    EXPECT(device.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
    EXPECT(device.maxTexture3D[2] == attribute(cudaDevAttrMaxTexture3DDepth));
    EXPECT(device.l2CacheSize == attribute(cudaDevAttrL2CacheSize) && device.maxThreadsPerMultiProcessor == 2048);
    EXPECT(device.sharedMemPerBlockOptin == attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
    EXPECT(device.reservedSharedMemPerBlock == 1024 && device.cooperativeLaunch && device.memoryPoolsSupported);

    Array<int> seen(1);
    count_multiprocessors<<<1, 1>>>(seen);
    EXPECT(*seen.fetch() >= device.multiProcessorCount);

    int version;
    CHECK(cudaRuntimeGetVersion(&version));
    EXPECT(version / 1000 == CUDART_VERSION / 1000);

    cudaFuncAttributes kernel;
    CHECK(cudaFuncGetAttributes(&kernel, bounded));
    EXPECT(kernel.sharedSizeBytes == 1024 && kernel.maxThreadsPerBlock == 128 && kernel.ptxVersion == 80);
    EXPECT(kernel.maxDynamicSharedSizeBytes == 47 << 10);
    CHECK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, bounded, block, 0));
    EXPECT(block == 128 && resident == 16 && grid == resident * device.multiProcessorCount);

    size_t before, after, total;
    CHECK(cudaMemGetInfo(&before, &total));
    Array<int> out(8 << 20);
    CHECK(cudaMemGetInfo(&after, &total));
    EXPECT(total == device.totalGlobalMem && after < before);
    bounded<<<1, block + bug()>>>(out); //~[1] api "the program ignores that"
    return 0;
}
