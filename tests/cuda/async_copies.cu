// Each of two streams takes half of a pinned array through the device. The halves share a page.
#include "case.h"

__global__ void twice(int *data, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] *= 2;
}

int main() {
    const int half = 40000, bytes = half * sizeof(int);
    int *h_in, *h_out, *h_flag;
    Array<int> data(2 * half);
    cudaStream_t streams[2];
    CHECK(cudaMallocHost(&h_in, 2 * bytes));
    CHECK(cudaMallocHost(&h_out, 2 * bytes));
    CHECK(cudaMallocHost(&h_flag, sizeof(int)));
    for (int s = 0; s < 2; s++) {
        CHECK(cudaStreamCreate(&streams[s]));
        for (int i = s * half; i < (s + 1) * half; i++) h_in[i] = i;
        CHECK(cudaMemcpyAsync(data + s * half, h_in + s * half, bytes, cudaMemcpyHostToDevice, streams[s]));
        twice<<<1, 256, 0, streams[s]>>>(data + s * half, half);
        CHECK(cudaMemcpyAsync(h_out + s * half, data + s * half, bytes, cudaMemcpyDeviceToHost, streams[s]));
    }
    // The host may read what is being uploaded, but not write it.
    EXPECT(h_in[5] == 5);
    if (bug() == 1) h_in[5] = 0; //~[1] unordered "the host writes buffer 2 (`h_in`)"
    for (int s = 0; s < 2; s++) {
        CHECK(cudaStreamSynchronize(streams[bug() == 2 ? 0 : s]));
        for (int i = s * half; i < (s + 1) * half; i++) EXPECT(h_out[i] == 2 * i); //~[2] unordered "h_out"
        // A system call can read what has arrived.
        FILE *file = tmpfile();
        EXPECT(bug() || write(fileno(file), h_out + s * half, bytes) == bytes);
        fclose(file);
    }
    CHECK(cudaMemcpyAsync(h_flag, data + 1, sizeof(int), cudaMemcpyDeviceToHost, streams[0]));
    if (bug() != 3) CHECK(cudaDeviceSynchronize());
    EXPECT(*h_flag == 2); //~[3] unordered "h_flag"

    // Pageable memory is taken at once, so one array can feed both streams and be read into.
    int staging[4] = {1, 2, 3, 4};
    CHECK(cudaMemcpyAsync(data, staging, sizeof staging, cudaMemcpyHostToDevice, streams[0]));
    CHECK(cudaMemcpyAsync(staging, data + half, sizeof staging, cudaMemcpyDeviceToHost, streams[1]));
    for (cudaStream_t stream : streams) CHECK(cudaStreamDestroy(stream));
    for (int *pinned : {h_in, h_out, h_flag}) CHECK(cudaFreeHost(pinned));
    return 0;
}
