//@ nvcc: --default-stream per-thread
#include "case.h"

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }

int *common;

void *work(void *number) {
    Array<int> own(32, identity);
    for (int round = 0; round < 10; round++) add<<<1, 32>>>(own, (intptr_t)number);
    EXPECT_EACH(own, i + 10 * (intptr_t)number);
    return nullptr;
}

// Each thread's default stream is its own, so joining it orders nothing on the device.
void *contribute(void *) {
    add<<<1, 32>>>(common, 1); //~[1] unordered
    if (!bug()) CHECK(cudaStreamSynchronize(0));
    return nullptr;
}

int main() {
    pthread_t threads[4];
    for (intptr_t t = 0; t < 4; t++) EXPECT(!pthread_create(&threads[t], nullptr, work, (void *)t));
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    Array<int> total(32, zero);
    common = total;
    for (pthread_t &thread : threads) EXPECT(!pthread_create(&thread, nullptr, contribute, nullptr) && !pthread_join(thread, nullptr));
    CHECK(cudaDeviceSynchronize());
    EXPECT_EACH(total, 4);
    return 0;
}
