// The instructions of clusters. Including cooperative groups would take longer to compile than these tests to run.
#define INLINE __device__ __forceinline__
#define ARRIVE(order) asm volatile("barrier.cluster.arrive" order ";" ::: "memory")
#define WAIT() asm volatile("barrier.cluster.wait;" ::: "memory")
#define SYNC() do { ARRIVE(""); WAIT(); } while (0)
#define RANK __clusterRelativeBlockRank()
#define PEER(pointer, rank) ((decltype(+(pointer)))__cluster_map_shared_rank(pointer, rank))

INLINE unsigned in_shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

INLINE unsigned in_block(const void *pointer, unsigned rank) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(in_shared(pointer)), "r"(rank));
    return address;
}

#define INIT(barrier, count) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(in_shared(barrier)), "r"(count) : "memory")
#define EXPECT_BYTES(barrier, bytes) \
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(in_shared(barrier)), "r"(bytes) : "memory")
#define AWAIT(barrier, parity) \
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" \
                 ::"r"(in_shared(barrier)), "r"(parity) : "memory")
