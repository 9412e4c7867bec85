#include "case.h"

__global__ void exchange(int *out) {
    const unsigned all = ~0u;
    int lane = threadIdx.x % 32, *own = out + 8 * threadIdx.x, scan = lane;
    for (int step = 1; step < 32; step *= 2) {
        int below = __shfl_up_sync(all, scan, step);
        if (lane >= step) scan += below;
    }
    own[0] = scan;
    own[1] = __shfl_xor_sync(all, lane, 5);
    own[2] = __shfl_sync(all, lane, 3, 8);
    own[3] = __ballot_sync(all, lane % 4 == 0);
    own[4] = 2 * __any_sync(all, lane == 7) + __all_sync(all, lane < 31);
    own[5] = __match_any_sync(all, lane / 8);
    own[6] = __reduce_add_sync(all, lane);
    own[7] = __syncthreads_count(threadIdx.x < 40);
}

int main() {
    Array<int> out(8 * 64);
    exchange<<<1, 64>>>(out);
    out.fetch();
    for (int thread = 0; thread < 64; thread++) {
        int lane = thread % 32;
        int wanted[] = {lane * (lane + 1) / 2, lane ^ 5, lane / 8 * 8 + 3, 0x11111111, 2, int(0xffu << lane / 8 * 8), 496, 40};
        EXPECT(!memcmp(out.host + 8 * thread, wanted, sizeof wanted));
    }
    return 0;
}
