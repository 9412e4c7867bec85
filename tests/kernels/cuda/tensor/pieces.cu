// `cp.async` pads with zeros and reads no more than it is told. A thread races with its own copy.
//@ options: -arch=sm_80
//@ buffer in: uchar[100] = i + 1
//@ buffer out: uchar[128]
//@ launch: pad(in, out, 100) global=8 local=8
//@ expect out = i < 100 ? i + 1 : 0
//@[0] launch: hand_over(in, out) global=4 local=4
//@ expect out[0..64] = 16 * (3 - i / 16) + i % 16 + 1
#include "digest.cuh"

__global__ void pad(const unsigned char *in, uint4 *out, int n) {
    __shared__ uint4 tile[8];
    int t = threadIdx.x, left = BUG == 2 && t == 6 ? 16 : max(0, min(16, n - 16 * t));
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(in_shared(tile + t)), "l"(in + 16 * t), "r"(left)); //~[2] out-of-bounds
    if (BUG != 1) asm volatile("cp.async.wait_all;" ::: "memory");
    out[t] = tile[t]; //~[1] race "an asynchronous copy"
}

// A thread's own wait does not take back what its arrival has handed over.
__global__ void hand_over(const uint4 *in, uint4 *out) {
    __shared__ uint4 tile[4];
    __shared__ unsigned long long barrier;
    unsigned t = threadIdx.x, full = in_shared(&barrier);
    if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 4;" ::"r"(full) : "memory");
    __syncthreads();
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16; cp.async.mbarrier.arrive.noinc.shared.b64 [%2]; cp.async.wait_all;"
                 "{ .reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%2], 0; @!p bra again; }"
                 ::"r"(in_shared(tile + t)), "l"(in + t), "r"(full) : "memory");
    out[t] = tile[3 - t];
}
