//@ buffer index: int[32] = BUG && i == 7 ? 32 : i
//@ buffer out: int[32] = 0
//@ launch: scatter(index, out, 32) global=32 local=32
//@ expect out = 1
#include <assert.h>
__global__ void scatter(const int *index, int *out, int n) {
    int to = index[threadIdx.x];
    assert(to < n); //~ assert x1 "to < n"
    out[to] = 1;
}
