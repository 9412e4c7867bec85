#include "case.h"

__global__ void nothing() {}

void *elsewhere(void *) {
    CHECK(cudaGetLastError());
    return nullptr;
}

int main() {
    void *memory;
    cudaMalloc(&memory, 1ull << 50); //~[1] api "cudaErrorMemoryAllocation"
    nothing<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
    if (bug()) return 0;
    // It outlasts calls that succeed, belongs to its thread, and is cleared by being taken.
    pthread_t thread;
    EXPECT(!pthread_create(&thread, nullptr, elsewhere, nullptr) && !pthread_join(thread, nullptr));
    FAILS(cudaPeekAtLastError(), cudaErrorMemoryAllocation);
    FAILS(cudaGetLastError(), cudaErrorMemoryAllocation);
    CHECK(cudaGetLastError());
    FAILS(cudaSetDevice(99), cudaErrorInvalidDevice);
    FAILS(cudaGetLastError(), cudaErrorInvalidDevice);
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorInvalidValue), "cudaErrorInvalidValue"));
    EXPECT(!strcmp(cudaGetErrorString(cudaSuccess), "no error"));
    return 0;
}
