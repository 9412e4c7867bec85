#include "case.h"

__global__ void set(int *value, int to) { *value = to; }

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
int seen;

void note(void *value) {
    pthread_mutex_lock(&mutex);
    seen = 10 * seen + *(int *)value;
    pthread_mutex_unlock(&mutex);
}

void callback(cudaStream_t, cudaError_t status, void *value) {
    CHECK(status);
    note(value);
}

int main() {
    Array<int> value(1);
    int *pinned;
    cudaStream_t stream;
    CHECK(cudaMallocHost(&pinned, sizeof(int)));
    CHECK(cudaStreamCreate(&stream));
    for (int round = 1; round <= 2; round++) {
        set<<<1, 1, 0, stream>>>(value, round);
        CHECK(cudaMemcpyAsync(pinned, value, sizeof(int), cudaMemcpyDeviceToHost, stream));
        // The function runs on another thread, so it can wait for its caller's lock.
        pthread_mutex_lock(&mutex);
        CHECK(round == 1 ? cudaLaunchHostFunc(stream, note, pinned) : cudaStreamAddCallback(stream, callback, pinned, 0));
        FAILS(cudaStreamQuery(stream), cudaErrorNotReady);
        pthread_mutex_unlock(&mutex);
    }
    CHECK(cudaStreamSynchronize(stream));
    EXPECT(seen == 12);
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFreeHost(pinned));
    return 0;
}
