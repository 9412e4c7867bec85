// Recursion, a table of functions and a virtual call.
#include "case.h"

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
__device__ int (*operations[2])(int) = {twice, square};

struct Shape {
    __device__ virtual int corners() const { return 0; }
};
struct Triangle : Shape {
    __device__ int corners() const override { return 3; }
};

__device__ __noinline__ int corners(const Shape *shape) { return shape->corners(); }

__global__ void call(int *out) {
    int i = threadIdx.x;
    Shape circle;
    Triangle triangle;
    out[i] = operations[i % 2](fibonacci(i)) + corners(i < 4 ? &circle : &triangle);
}

int main() {
    Array<int> out(8);
    call<<<1, 8>>>(out);
    const int wanted[] = {0, 1, 2, 4, 9, 28, 19, 172};
    EXPECT_EACH(out, wanted[i]);
    return 0;
}
