// Uses the helper library on CUDA pointers. The argument is a scene.
#include <cstdio>
#include <cstring>
#include <thread>
#include <warptape_helper.h>

__global__ void fill(float *out, int odd) {
    float value = threadIdx.x / 4.0f;
    out[threadIdx.x] = threadIdx.x == odd ? -value : value;
}

int main(int, char **argv) {
    auto is = [&](const char *scene) { return !strcmp(argv[1], scene); };
    float *arena, *other;
    if (is("odd")) cudaMalloc(&other, 1 << 20);
    cudaMalloc(&arena, 4096);
    if (is("tour") || is("odd")) {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        warptape::marker all("solve");
        fill<<<1, 6, 0, stream>>>(arena, 9);
        fill<<<1, 6, 0, stream>>>(arena, is("odd") ? 5 : 9);
        std::thread([&] { warptape::print("psi", warptape::cuda(arena, stream), 2, 3); }).join();
        printf("%d", warptape::checksum(warptape::cuda(arena + 4), 2, 2.25));
        printf("%d", warptape::checksum(warptape::cuda(arena + 4), 1021, 0));
        printf("%d", warptape::print("host", warptape::cuda(argv[0]), 1, 1));
        return cudaGetLastError();
    }
    float *block = arena + 16;
    for (int nth = 0; nth < 3; nth++) warptape_pool_allocated(arena + 16 * nth, 64);
    if (is("freed")) warptape_pool_freed(block);
    fill<<<1, is("overrun") ? 13 : 12>>>(block + 4, 0);
    warptape_pool_freed(block);
    cudaFree(arena);
    cudaMalloc(&other, 4096);
    fill<<<1, 1024>>>(other, 0);
    return cudaDeviceSynchronize();
}
