// One function takes generic pointers to each space, and vectors move whole.
#include "case.h"

__constant__ int4 weights = {1, 2, 3, 4};

__device__ __noinline__ int total(const int4 *from) { return from->x + from->y + from->z + from->w; }

__global__ void visit(const int4 *in, int *out) {
    __shared__ int4 staged[8];
    int i = threadIdx.x;
    int4 own = in[i];
    staged[i] = own;
    __syncthreads();
    own.x += 100;
    out[i] = total(in + i) + total(staged + 7 - i) + total(&own) + total(&weights) + 1000 * __isShared(staged);
}

int main() {
    Array<int4> in(8, [](int i) { return make_int4(i, i, i, i); });
    Array<int> out(8);
    visit<<<1, 8>>>(in, out);
    EXPECT_EACH(out, 4 * i + 28 + 100 + 10 + 1000);
    return 0;
}
