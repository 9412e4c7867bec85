// Launches the correct twins of tests/kernels/cuda/cluster, so that a tape holds what a GPU makes of them.
#define BUG 0
#include <cstdio>
#include <cstring>
#include <numeric>

namespace barrier {
#include "../kernels/cuda/cluster/barrier.cu"
}
namespace lifetime {
#include "../kernels/cuda/cluster/lifetime.cu"
}
namespace memory {
#include "../kernels/cuda/cluster/memory.cu"
}
namespace multicast {
#include "../kernels/cuda/cluster/multicast.cu"
}
namespace scope {
#include "../kernels/cuda/cluster/scope.cu"
}
namespace sending {
#include "../kernels/cuda/cluster/sending.cu"
}

// A buffer whose elements are their indices, or else zeros.
int *buffer(bool counts = false) {
    int host[512] = {}, *device;
    if (counts) std::iota(host, host + 512, 0);
    cudaMalloc(&device, sizeof host);
    cudaMemcpy(device, host, sizeof host, cudaMemcpyDefault);
    return device;
}

// A `cluster` of 0 leaves the size to the kernel.
template <class... T> void launch(void (*kernel)(T...), int blocks, int threads, unsigned cluster, T... arguments) {
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    size.val.clusterDim = {cluster, 1, 1};
    cudaLaunchConfig_t config = {blocks, threads, 0, nullptr, &size, cluster != 0};
    cudaError_t status = cudaLaunchKernelEx(&config, kernel, arguments...);
    if (status || (status = cudaDeviceSynchronize())) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(9);
    }
}

// An argument chooses one of the files.
int main(int count, char **arguments) {
    auto runs = [&](const char *name) { return count == 1 || !strcmp(arguments[1], name); };
    if (runs("barrier")) {
        launch(barrier::swap, 4, 64, 2, buffer(), buffer());
        launch(barrier::alone, 4, 64, 0, buffer());
        launch(barrier::meet, 4, 64, 4, buffer());
    }
    if (runs("lifetime")) {
        for (int reader : {0, 1}) launch(lifetime::fetch, 2, 32, 0, buffer(), reader);
        launch(lifetime::push, 2, 32, 0, buffer());
        launch(lifetime::count, 4, 32, 0, buffer());
        launch(lifetime::leave, 2, 64, 0, buffer());
    }
    if (runs("memory")) launch(memory::rotate, 8, 64, 0, buffer(), buffer(), 0);
    if (runs("multicast")) launch(multicast::ring, 4, 64, 0, (const int *)buffer(true), buffer());
    if (runs("scope")) {
        launch(scope::hand, 4, 1, 2, buffer(), buffer(), buffer());
        launch(scope::tally, 2, 32, 2, buffer());
    }
    if (runs("sending")) launch(sending::send, 2, 32, 0, buffer());
}
