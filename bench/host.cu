// usage: host - KERNEL N LAUNCHES float|uint
//
// As host.c, with kernels.cl compiled as CUDA.
#include "host.h"

struct Four {
    float x, y, z, w;
    __device__ Four reversed() const { return {w, z, y, x}; }
    __device__ Four operator-(Four b) const { return {x - b.x, y - b.y, z - b.z, w - b.w}; }
};
__device__ Four vload4(uint at, const float *from) {
    float4 v = ((const float4 *)from)[at];
    return {v.x, v.y, v.z, v.w};
}
__device__ float dot(Four a, Four b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ float length(Four a) { return sqrtf(dot(a, a)); }
__device__ int clamp(int x, int low, int high) { return min(max(x, low), high); }

#define kernel __device__ __forceinline__
#define global
#define local __shared__
#define float4 Four
#define wzyx reversed()
#define get_global_id(axis) (blockIdx.x * blockDim.x + threadIdx.x)
#define get_local_id(axis) threadIdx.x
#define get_group_id(axis) blockIdx.x
#define barrier(flags) __syncthreads()
#define atomic_inc(at) atomicAdd(at, 1)
#define atomic_add atomicAdd
#include "kernels.cl"
#undef float4
#undef global

template <auto body, class Out>
__global__ void entry(const float *in, Out *out, uint n) { body(in, out, n); }

#define NAMED(name) {#name, (const void *)entry<name, float>}

int main(int argc, char **argv) {
    const struct { const char *name; const void *code; } all[] = {
        NAMED(blend), NAMED(box_filter), NAMED(tiled_product), NAMED(bitonic_sort),
        NAMED(random_walk), NAMED(newton), NAMED(window), {"count_values", (const void *)entry<count_values, uint>},
    };
    if (argc != 6) return 2;
    const void *code = NULL;
    for (auto &one : all)
        if (strcmp(one.name, argv[2]) == 0) code = one.code;
    uint n = atol(argv[3]);
    int launches = atoi(argv[4]);
    size_t bytes = n * sizeof(Word);

    Word *host = input(n), *in, *out;
    CHECK(cudaMalloc(&in, bytes));
    CHECK(cudaMalloc(&out, bytes));
    CHECK(cudaMemcpy(in, host, bytes, cudaMemcpyHostToDevice));
    void *args[] = {&in, &out, &n};
    double seconds[launches];
    memset(host, 0, bytes);
    for (int launch = 0; launch < launches; launch++) {
        CHECK(cudaMemcpy(out, host, bytes, cudaMemcpyHostToDevice));
        double start = now();
        CHECK(cudaLaunchKernel(code, n / GROUP, GROUP, args));
        CHECK(cudaDeviceSynchronize());
        seconds[launch] = now() - start;
    }
    CHECK(cudaMemcpy(host, out, bytes, cudaMemcpyDeviceToHost));
    report(host, n, argv[5], seconds, launches);
    CHECK(cudaFree(out));
    CHECK(cudaFree(in));
}
