//@ capability: 9.0
#include "case.h"
#include <cuda.h>

// One block fetches a tile for both of its cluster. Each then adds a multiple of it to another tensor.
__global__ void __cluster_dims__(2) add(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to, int bug) {
    __shared__ __align__(1024) float tile[8 * 16];
    __shared__ unsigned long long barrier;
    unsigned at = __cvta_generic_to_shared(tile), full = __cvta_generic_to_shared(&barrier);
    int t = threadIdx.x, rank = blockIdx.x % 2, x = blockIdx.x / 2 * 16, y = blockIdx.y * 8;
    if (t == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 512;" ::"r"(full) : "memory");
    asm volatile("fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    if (t == 0 && rank == 1)
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], 3;"
                     ::"r"(at), "l"(&from), "r"(x), "r"(y), "r"(full) : "memory");
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(full) : "memory");
    tile[t] *= 1 + rank; //~[1] race "an asynchronous copy reads it"
    asm volatile("fence.proxy.async;" ::: "memory");
    if (bug != 1) __syncthreads();
    if (t == 0) {
        asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.tile.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&to), "r"(x), "r"(y), "r"(at) : "memory");
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

CUresult describe(CUtensorMap *map, float *tensor, cuuint32_t width) {
    decltype(&cuTensorMapEncodeTiled) encode;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
    cuuint64_t sizes[] = {24, 10}, strides[] = {24 * sizeof(float)};
    cuuint32_t box[] = {width, 8}, steps[] = {1, 1};
    return encode(map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, tensor, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                  CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

int main() {
    Array<float> from(240, identity), to(240, [](int) { return 1; });
    CUtensorMap maps[2];
    CHECK(describe(maps, from, 16));
    CHECK(describe(maps + 1, to, 16));
    add<<<dim3(4, 2), 128>>>(maps[0], maps[1], bug());
    if (!bug()) EXPECT_EACH(to, 3 * i + 1);
    FAILS(describe(maps, from, 32), CUDA_ERROR_INVALID_VALUE);
    return 0;
}
