#include "case.h"

__device__ int counter = 5;
__device__ int history[4];
__device__ int *cursor = history + 1;
__device__ const char *greeting = "hello";
__constant__ int factors[4] = {1, 2, 3, 4};

__global__ void step() {
    cursor[1] = greeting[1];
    history[0] += factors[3] * ++counter;
}

int main() {
    int value = 10, got[4], *address;
    size_t size;
    CHECK(cudaMemcpyToSymbol(factors, &value, 4, 12));
    step<<<1, 1>>>();
    step<<<1, 1>>>();
    CHECK(cudaMemcpyFromSymbol(got, history, sizeof got));
    EXPECT(got[0] == 130 && got[1] == 0 && got[2] == 'e');
    CHECK(cudaGetSymbolAddress((void **)&address, counter));
    CHECK(cudaGetSymbolSize(&size, factors));
    CHECK(cudaMemcpy(&value, address, 4, cudaMemcpyDeviceToHost));
    EXPECT(value == 7 && size == 16);
    FAILS(cudaGetSymbolSize(&size, value), cudaErrorInvalidSymbol);
    FAILS(cudaGetLastError(), cudaErrorInvalidSymbol);
    if (bug()) cudaMemcpyToSymbol(counter, got, sizeof got); //~[1] api "bytes 0..16 of buffer"
    return 0;
}
