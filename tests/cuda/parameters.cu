// Scalars of each width, structs, templates, and pointers into the middle of an allocation.
#include "case.h"

struct Affine {
    char tag;
    double scale;
    int *to;
    short offsets[3];
};

namespace maths {
template <class T> __global__ void apply(char c, Affine affine, short s, const T *from, long long wide) {
    int i = threadIdx.x;
    affine.to[i] = affine.scale * from[i - 4] + affine.offsets[i % 3] + affine.tag + c + s + (wide >> 40);
}
} // namespace maths

__global__ void nothing() {}

int main() {
    Array<int> from(16, identity), to(16);
    maths::apply<int><<<1, 16>>>(-1, Affine{2, 3.0, to, {10, 20, 30}}, -300, from + 4, 5ll << 40);
    nothing<<<2, 2>>>();
    EXPECT_EACH(to, 3 * i + 10 * (i % 3 + 1) + 2 - 1 - 300 + 5);
    return 0;
}
