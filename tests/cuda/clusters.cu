//@ capability: 9.0
#include "case.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// The bins are spread over the blocks of a cluster.
__global__ void histogram(const int *values, int *bins, int each, int bug) {
    extern __shared__ int part[];
    cg::cluster_group cluster = cg::this_cluster();
    for (int i = threadIdx.x; i < each; i += blockDim.x) part[i] = 0;
    cluster.sync();
    int bin = values[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(cluster.map_shared_rank(part, bin / each) + bin % each, 1); //~[1] use-after-free "may have exited" //~[1] race "of one cluster"
    if (bug != 1) cluster.sync();
    else __syncthreads();
    for (int i = threadIdx.x; i < each; i += blockDim.x) atomicAdd(bins + cluster.block_rank() * each + i, part[i]);
}

__global__ void describe(int *out) {
    cg::cluster_group cluster = cg::this_cluster();
    auto pack = [](dim3 id) { return (id.z * 16 + id.y) * 16 + id.x; };
    int *own = out + 7 * ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x);
    own[0] = pack(__clusterIdx()), own[1] = pack(__clusterGridDimInClusters());
    own[2] = pack(cluster.block_index()), own[3] = pack(cluster.dim_blocks());
    own[4] = cluster.block_rank(), own[5] = cluster.num_blocks(), own[6] = __clusterDimIsSpecified() != 0;
}

// An address names its block, so it can be handed to another one. Each answer is a bit.
__global__ void __cluster_dims__(2) addresses(int *out, int **mail) {
    __shared__ int word;
    cg::cluster_group cluster = cg::this_cluster();
    unsigned rank = cluster.block_rank(), offset, first;
    word = 10 + rank;
    mail[rank] = &word;
    cluster.sync();
    int *other = cluster.map_shared_rank(&word, rank ^ 1);
    asm volatile("and.b32 %0, %1, 0xffffff;" : "=r"(offset) : "r"((unsigned)__cvta_generic_to_shared(&word)));
    asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(first) : "r"(offset) : "memory");
    bool answers[] = {
        cluster.map_shared_rank(&word, rank) == mail[rank], mail[rank ^ 1] == other, *mail[rank ^ 1] == 11 - rank,
        cluster.query_shared_rank(other) == (rank ^ 1), cluster.map_shared_rank(other, rank) == &word,
        __isShared(mail[rank]) != 0, !__isShared(other), __isClusterShared(other) != 0, !__isGlobal(other), first == 10,
    };
    out[rank] = 0;
    for (int i = 0; i < 10; i++) out[rank] |= answers[i] << i;
    cluster.sync();
}

struct Launch : cudaLaunchConfig_t {
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    Launch(dim3 grid, dim3 block, dim3 cluster, size_t shared = 0) : cudaLaunchConfig_t{grid, block, shared, 0, &size, 1} {
        size.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    }
};

int main() {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    EXPECT(device.major == 9 && device.clusterLaunch);

    Array<int> values(512, [](int i) { return i * 37 % 64; }), bins(64, zero);
    Launch spread(8, 64, 4, 16 * sizeof(int));
    CHECK(cudaLaunchKernelEx(&spread, histogram, values.device, bins.device, 16, bug()));
    if (bug() != 1) EXPECT_EACH(bins, 8);

    Array<int> ids(7 * 32);
    Launch box(dim3(4, 4, 2), 1, dim3(2, 1, 2));
    CHECK(cudaLaunchKernelEx(&box, describe, ids.device));
    ids.fetch();
    for (int block = 0; block < 32; block++) {
        int x = block % 4, y = block / 4 % 4, z = block / 16;
        int wanted[] = {16 * y + x / 2, 0x142, 256 * z + x % 2, 0x212, 2 * z + x % 2, 4, 1};
        EXPECT(!memcmp(ids.host + 7 * block, wanted, sizeof wanted));
    }
    describe<<<2, 1>>>(ids);
    int alone[] = {1, 0x112, 0, 0x111, 0, 1, 0};
    EXPECT(!memcmp(ids.fetch() + 7, alone, sizeof alone));

    Array<int> answers(2);
    Array<int *> mail(2);
    addresses<<<2, 1>>>(answers, mail);
    EXPECT_EACH(answers, 0x3ff);
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, addresses));
    EXPECT(attributes.clusterDimMustBeSet && attributes.requiredClusterWidth == 2 && attributes.requiredClusterDepth == 1);

    int count;
    Launch large(16, 1, 16);
    CHECK(cudaOccupancyMaxActiveClusters(&count, histogram, &spread));
    EXPECT(count > 0);
    Launch pairs(16, 1, 2);
    CHECK(cudaOccupancyMaxPotentialClusterSize(&count, addresses, &pairs));
    EXPECT(count == 8);
    pairs.numAttrs = 0;
    CHECK(cudaOccupancyMaxActiveClusters(&count, describe, &pairs));
    EXPECT(count == 0);
    FAILS(cudaOccupancyMaxPotentialClusterSize(&count, describe, &large), cudaErrorInvalidClusterSize);
    cudaGetLastError();
    if (bug() == 2) {
        FAILS(cudaLaunchKernelEx(&large, describe, ids.device), cudaErrorInvalidClusterSize); //~[2] api "clusters that do not fit"
        addresses<<<3, 1>>>(answers, mail); //~[2] api warning "clusters that do not fit"
        FAILS(cudaGetLastError(), cudaErrorInvalidClusterSize);
    }
    CHECK(cudaFuncSetAttribute(describe, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    CHECK(cudaLaunchKernelEx(&large, describe, ids.device));
    EXPECT(ids.fetch()[7 * 15 + 4] == 15);
    return 0;
}
