// Kernels reach pinned and registered memory where it is.
#include "case.h"

__global__ void add(const int *from, int *to) { to[threadIdx.x] += from[threadIdx.x]; }

int main() {
    static int registered[32];
    int *pinned, *mapped, *device;
    CHECK(cudaHostAlloc(&pinned, sizeof registered, cudaHostAllocMapped));
    CHECK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
    FAILS(cudaHostRegister(registered, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
    FAILS(cudaGetLastError(), cudaErrorHostMemoryAlreadyRegistered);
    for (int i = 0; i < 32; i++) pinned[i] = i, registered[i] = 100;
    CHECK(cudaHostGetDevicePointer(&mapped, registered, 0));
    add<<<1, 32>>>(pinned, mapped);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 32; i++) EXPECT(registered[i] == 100 + i);

    CHECK(cudaMalloc(&device, 64));
    cudaPointerAttributes of;
    CHECK(cudaPointerGetAttributes(&of, pinned + 1));
    EXPECT(of.type == cudaMemoryTypeHost && of.hostPointer == pinned + 1);
    CHECK(cudaPointerGetAttributes(&of, device + 1));
    EXPECT(of.type == cudaMemoryTypeDevice && of.devicePointer == device + 1 && !of.hostPointer);
    CHECK(cudaPointerGetAttributes(&of, &of));
    EXPECT(of.type == cudaMemoryTypeUnregistered);
    CHECK(cudaHostUnregister(registered));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(device));
    return 0;
}
