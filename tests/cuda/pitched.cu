#include "case.h"

__global__ void number(cudaPitchedPtr volume) {
    char *row = (char *)volume.ptr + (blockIdx.x * volume.ysize + threadIdx.y) * volume.pitch;
    ((int *)row)[threadIdx.x] += 100 * blockIdx.x + 10 * threadIdx.y + threadIdx.x;
}

int main() {
    unsigned char plane[3][5], *rows;
    size_t pitch;
    memset(plane, 1, sizeof plane);
    CHECK(cudaMallocPitch(&rows, &pitch, 5, 3));
    CHECK(cudaMemcpy2D(rows, pitch, plane, 5, 5, 3, cudaMemcpyHostToDevice));
    CHECK(cudaMemset2D(rows + pitch + 1, pitch, 7, 3, 2));
    CHECK(cudaMemcpy2D(plane, 5, rows, pitch, 5, 3, cudaMemcpyDefault));
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 5; x++) EXPECT(plane[y][x] == (y > 0 && x > 0 && x < 4 ? 7 : 1));
    if (bug()) cudaMemset2D(rows, pitch, 0, 5, 4); //~[1] api "fills bytes 0..1541"
    CHECK(cudaFree(rows));

    cudaMemcpy3DParms copy = {};
    int got[2][2][4];
    CHECK(cudaMalloc3D(&copy.srcPtr, make_cudaExtent(20, 3, 4)));
    CHECK(cudaMemset3D(copy.srcPtr, 0, make_cudaExtent(20, 3, 4)));
    number<<<4, dim3(5, 3)>>>(copy.srcPtr);
    copy.srcPos = make_cudaPos(4, 1, 2);
    copy.dstPtr = make_cudaPitchedPtr(got, 16, 16, 2);
    copy.extent = make_cudaExtent(16, 2, 2);
    copy.kind = cudaMemcpyDeviceToHost;
    CHECK(cudaMemcpy3D(&copy));
    for (int i = 0; i < 16; i++) EXPECT(got[i / 8][i / 4 % 2][i % 4] == 211 + i / 8 * 100 + i / 4 % 2 * 10 + i % 4);
    CHECK(cudaFree(copy.srcPtr.ptr));
    return 0;
}
