// The algorithms of NVIDIA's header libraries that are faulty by the letter. With BUG, a sort's keys are uninitialised.
#include "../case.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/execution_policy.h>
#include <thrust/remove.h>
#include <thrust/set_operations.h>
#include <thrust/unique.h>
namespace cg = cooperative_groups;

const int COUNT = 10008;

#define WITH_ROOM(algorithm, ...)                                  \
    do {                                                           \
        size_t bytes;                                              \
        CHECK(algorithm(nullptr, bytes, __VA_ARGS__));             \
        Array<char> room(bytes);                                   \
        CHECK(algorithm((void *)room.device, bytes, __VA_ARGS__)); \
    } while (0)

struct IsOdd {
    __device__ bool operator()(int value) const { return value & 1; }
};

__global__ void sum(int *out) {
    auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    out[threadIdx.x] = cg::reduce(tile, (int)threadIdx.x, cg::plus<int>());
}

int main() {
    auto third = [](int i) { return i / 3; };
    Array<int> keys(COUNT, third), ones(COUNT, [](int) { return 1; }), out(COUNT), sums(COUNT), count(1);
    Array<int> bounds(3, [](int i) { return i * 3; });
    int *unsorted = bug() ? sums.device : keys.device;
    WITH_ROOM(cub::DeviceSegmentedRadixSort::SortKeysDescending, unsorted, out.device, 6, 2, bounds.device, bounds.device + 1);
    WITH_ROOM(cub::DeviceReduce::ReduceByKey, keys.device, out.device, ones.device, sums.device, count.device, cuda::std::plus<>(), COUNT);
    EXPECT(*count.fetch() == COUNT / 3 && *sums.fetch() == 3);
    WITH_ROOM(cub::DeviceRunLengthEncode::NonTrivialRuns, keys.device, out.device, sums.device, count.device, COUNT);
    EXPECT(*count.fetch() == COUNT / 3);

    int *k = keys, *o = out;
    EXPECT(thrust::set_intersection(thrust::device, k, k + 1001, k, k + 1003, o) - o == 1001);
    EXPECT(thrust::remove_if(thrust::device, k, k + COUNT, IsOdd()) - k == COUNT / 2);
    EXPECT(thrust::unique(thrust::device, k, k + COUNT / 2) - k == COUNT / 6);
    sum<<<1, 128>>>(out);
    EXPECT(out.fetch()[127] == 8128);
    return 0;
}
