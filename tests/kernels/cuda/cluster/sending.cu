// A bulk copy between blocks, `st.async` and `red.async` all complete at the receiver's barrier.
//@ options: -arch=sm_90
//@ buffer out: int[64]
//@ launch: send(out) global=64 local=32
//@ expect out = 111 * (i ^ 32) + 496000
#include "cluster.cuh"

__global__ void __cluster_dims__(2) send(int *out) {
    __shared__ __align__(16) int own[32], copied[32], stored[64];
    __shared__ int sum;
    __shared__ unsigned long long full;
    int t = threadIdx.x, i = blockIdx.x * 32 + t, other = RANK ^ 1;
    own[t] = i;
    if (t == 0) {
        sum = 0;
        INIT(&full, 1);
        EXPECT_BYTES(&full, 128 + 256 + 128);
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    SYNC();
    unsigned barrier = in_block(&full, other);
    if (t == 0)
        asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                     ::"r"(in_block(copied, other)), "r"(in_shared(own)), "r"(BUG == 3 ? in_shared(&full) : barrier) : "memory"); //~[3] unsupported "in another block"
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.s32 [%0], {%1, %2}, [%3];"
                 ::"r"(in_block(stored + 2 * t, other)), "r"(10 * i), "r"(100 * i), "r"(barrier) : "memory");
    asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.s32 [%0], %1, [%2];"
                 ::"r"(in_block(&sum, other)), "r"(1000 * t), "r"(barrier) : "memory");
    if (BUG == 2) own[t] = 0; //~[2] race "an asynchronous copy reads it"
    int early = 0;
    if (BUG == 1) {
        SYNC();
        early = stored[2 * t]; //~[1] race "an asynchronous store" "no mbarrier wait"
    }
    AWAIT(&full, 0);
    out[i] = copied[t] + stored[2 * t] + stored[2 * t + 1] + sum + early;
    SYNC();
}
