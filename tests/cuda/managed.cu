#include "case.h"

__managed__ int offset = 3;

struct Vector {
    int *data, count;
};

__global__ void shift(Vector *vector) {
    for (int i = threadIdx.x; i < vector->count; i += blockDim.x) vector->data[i] += offset;
}

int main() {
    Vector *vector;
    int *data;
    CHECK(cudaMallocManaged(&vector, sizeof *vector));
    CHECK(cudaMallocManaged(&data, 3000 * sizeof(int)));
    *vector = {data, 3000};
    for (int i = 0; i < 3000; i++) data[i] = i;
    offset *= 2;
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
    CHECK(cudaMemAdvise(data, 4096, cudaMemAdviseSetPreferredLocation, device));
    CHECK(cudaMemPrefetchAsync(data, 3000 * sizeof(int), device, 0));
    shift<<<1, 64>>>(vector);
    if (!bug()) CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 3000; i++) EXPECT(data[i] == i + 6); //~[1] unordered "the host reads buffer"
    CHECK(cudaFree(data));
    CHECK(cudaFree(vector));
    return 0;
}
