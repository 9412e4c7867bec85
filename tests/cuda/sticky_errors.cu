#include "case.h"

__global__ void demand(int limit, bool traps) {
    if (traps) __trap(); //~[2] assert
    assert(threadIdx.x < limit); //~[1] assert "threadIdx.x < limit"
}

int main() {
    demand<<<1, 8>>>(bug() == 1 ? 7 : 8, bug() == 2);
    cudaError_t wanted = bug() == 1 ? cudaErrorAssert : bug() == 2 ? cudaErrorLaunchFailure : cudaSuccess;
    FAILS(cudaDeviceSynchronize(), wanted);
    FAILS(cudaGetLastError(), wanted);
    // Asking does not clear it.
    FAILS(cudaDeviceSynchronize(), wanted);
    void *memory = nullptr;
    FAILS(cudaMalloc(&memory, 4), wanted);
    FAILS(cudaFree(memory), wanted);
    return 0;
}
