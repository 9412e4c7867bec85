#include "case.h"

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

int main() {
    int host[64] = {}, *d_data;
    CHECK(cudaMalloc(&d_data, sizeof host)); //~[9] api note "d_data"
    fill<<<1, bug() == 1 ? 2048 : 64>>>(d_data); //~[1] api "blocks of 2048 threads"
    fill<<<bug() != 2, 64>>>(d_data); //~[2] api warning "a grid of no blocks"
    cudaMemcpy(d_data + (bug() == 3), host, sizeof host, cudaMemcpyHostToDevice); //~[3] api "4..260 of buffer 1 (`d_data`)"
    if (bug() == 4) cudaMemcpy(host, d_data, sizeof host, cudaMemcpyHostToDevice); //~[4] api "no device memory"
    if (bug() == 5) cudaFree(d_data + 1); //~[5] api "not the start of an allocation"
    if (bug() != 9) cudaFree(d_data);
    if (bug() == 6) cudaFree(d_data); //~[6] api "released once too often"
    if (bug() == 7) cudaMemset(d_data, 0, 4); //~[7] api "which has been released"
    if (bug() == 8) {
        // A program that sees the failure and goes on another way is only warned.
        fill<<<1, dim3(1, 1, 65)>>>(nullptr); //~[8] api warning "along z"
        FAILS(cudaGetLastError(), cudaErrorInvalidValue);
        Array<int> other(64);
        fill<<<1, 64>>>(other);
    }
    return 0;
}
