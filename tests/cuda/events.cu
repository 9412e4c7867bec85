#include "case.h"

__global__ void nothing() {}

int main() {
    cudaEvent_t start, stop, untimed;
    float milliseconds = -1;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaEventCreate(&untimed, cudaEventDisableTiming));
    // One that was never recorded has nothing to wait for, and no time.
    CHECK(cudaEventSynchronize(start));
    CHECK(cudaStreamWaitEvent(0, start));
    FAILS(cudaEventElapsedTime(&milliseconds, start, stop), cudaErrorInvalidResourceHandle);
    CHECK(cudaEventRecord(start));
    nothing<<<1, 1>>>();
    CHECK(cudaEventRecord(untimed));
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventQuery(start));
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    EXPECT(milliseconds > 0);
    FAILS(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
    for (cudaEvent_t event : {start, stop, untimed}) CHECK(cudaEventDestroy(event));
    if (bug()) cudaEventDestroy(stop); //~[1] api "released once too often"
    return 0;
}
