// Pointers that are stored in device memory.
#include "case.h"

struct Node {
    Node *next;
    int *values;
};

__global__ void walk(const Node *node, int *out) {
    int sum = 0;
    for (; node; node = node->next) sum += node->values[threadIdx.x]; //~[1] out-of-bounds //~[2] use-after-free "d_values"
    out[threadIdx.x] = sum;
}

__global__ void unmask(const long *masked, int *out) { *out = *(const int *)~*masked; }

int main() {
    Array<int> first(8, identity), out(8), unrelated(1 << 20);
    int *d_values;
    CHECK(cudaMalloc(&d_values, bug() == 1 ? 28 : 32));
    CHECK(cudaMemset(d_values, 1, bug() == 1 ? 28 : 32));
    Array<Node> tail(1, [&](int) { return Node{nullptr, d_values}; });
    Array<Node> head(1, [&](int) { return Node{tail, first}; });
    if (bug() == 2) CHECK(cudaFree(d_values));
    walk<<<1, 8>>>(head, out);
    if (!bug()) EXPECT_EACH(out, 0x01010101 + i);
    if (getenv("HIDDEN")) {
        Array<long> masked(1, [&](int) { return ~(long)(first + 3); });
        unmask<<<1, 1>>>(masked, out);
        EXPECT(*out.fetch() == 3);
    }
    if (bug() != 2) CHECK(cudaFree(d_values));
    return 0;
}
