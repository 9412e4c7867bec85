// One warp produces and another consumes.
#include "case.h"

__global__ void pass(int *out) {
    __shared__ int slots[32];
    int lane = threadIdx.x % 32;
    if (threadIdx.x < 32) {
        slots[lane] = 3 * lane;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[lane] = slots[31 - lane];
    }
}

int main() {
    Array<int> out(32);
    pass<<<1, 64>>>(out);
    EXPECT_EACH(out, 3 * (31 - i));
    return 0;
}
