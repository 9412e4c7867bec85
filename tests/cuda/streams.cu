#include "case.h"

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }

int main() {
    Array<int> data(64, identity);
    cudaStream_t first, second, apart;
    cudaEvent_t done;
    CHECK(cudaStreamCreate(&first));
    CHECK(cudaStreamCreate(&second));
    CHECK(cudaStreamCreateWithPriority(&apart, cudaStreamNonBlocking, -1));
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));

    // Halves need no order.
    add<<<1, 32, 0, first>>>(data, 1);
    add<<<1, 32, 0, second>>>(data + (bug() == 1 ? 31 : 32), 1); //~[1] unordered "launch 1 of `"
    // The legacy stream waits for both, and they for it.
    add<<<1, 64>>>(data, 10);
    add<<<1, 64, 0, first>>>(data, 100);
    // An event stands for its latest record.
    for (int round = 0; round < 2; round++) {
        if (bug() != 2 || round == 0) CHECK(cudaEventRecord(done, first));
        CHECK(cudaStreamWaitEvent(apart, done));
        add<<<1, 64, 0, apart>>>(data, 1000); //~[2] unordered
        CHECK(cudaStreamSynchronize(apart));
        if (round == 0) add<<<1, 64, 0, first>>>(data, 10000);
    }
    // The legacy stream does not wait for this one.
    CHECK(cudaDeviceSynchronize());
    add<<<1, 64, 0, apart>>>(data, 100000);
    while (bug() != 3 && cudaStreamQuery(apart) == cudaErrorNotReady) {}
    CHECK(cudaMemcpy(data.host, data, 256, cudaMemcpyDeviceToHost)); //~[3] unordered "`cudaMemcpy` reads"
    if (!bug()) EXPECT_EACH(data, i + 112111);

    unsigned flags;
    CHECK(cudaStreamGetFlags(apart, &flags));
    EXPECT(flags == cudaStreamNonBlocking);
    CHECK(cudaEventDestroy(done));
    for (cudaStream_t stream : {first, second, apart}) CHECK(cudaStreamDestroy(stream));
    if (bug() == 4) add<<<1, 64, 0, first>>>(data, 0); //~[4] api "stream 2, which has been released"
    return 0;
}
