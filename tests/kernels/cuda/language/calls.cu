// Calls of every kind, and the system calls.
//@ also: -G
//@ buffer out: int[8]
//@ launch: recursive(out) global=8 local=8
//@ expect out = 100, 1, 101, 2, 103, 5, 108, 13
//@ launch: with_arrays(out) global=8 local=8
//@ expect out = i * (i + 1) / 2
//@ launch: indirect(out) global=8 local=8
//@ expect out = i % 2 ? 3 * i : 2 * i
//@ launch: virtuals(out) global=8 local=8
//@ expect out = i % 2 ? i * i : 2 * i + 7
//@ launch: structs(out) global=8 local=8
//@ expect out = 5 * i + 1
//@ launch: generic(out) global=8 local=8
//@ expect out = 111 * i + 421
//@ launch: heap(out) global=8 local=4
//@ expect out = i * (i + 1) / 2
//@ launch: print() global=2 local=2
//@ prints: "0 a 1.50 one 8589934592\n1 b 2.50 one 8589934593\n"
#include <cassert>
#include <cstdio>

#define CALLED __device__ __noinline__

CALLED int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
CALLED bool is_odd(int n);
CALLED bool is_even(int n) { return n == 0 || is_odd(n - 1); }
CALLED bool is_odd(int n) { return n != 0 && is_even(n - 1); }

__global__ void recursive(int *out) { out[threadIdx.x] = fib(threadIdx.x) + 100 * is_even(threadIdx.x); }

struct Link { const Link *next; int value; };

CALLED int sum(const Link *list, int n) {
    Link own = {list, n};
    if (n > 0) return sum(&own, n - 1);
    int total = 0;
    for (; list; list = list->next) total += list->value;
    return total;
}

__global__ void with_arrays(int *out) { out[threadIdx.x] = sum(nullptr, threadIdx.x); }

__device__ int twice(int x) { return 2 * x; }
__device__ int thrice(int x) { return 3 * x; }
__device__ int (*const multiples[])(int) = {twice, thrice};

__global__ void indirect(int *out) { out[threadIdx.x] = multiples[threadIdx.x % 2](threadIdx.x); }

struct Shape { __device__ virtual int size(int x) const = 0; };
struct Square : Shape { CALLED int size(int x) const override { return x * x; } };
struct Strip : Shape {
    int extra = 7;
    CALLED int size(int x) const override { return 2 * x + extra; }
};

__global__ void virtuals(int *out) {
    Square square;
    Strip strip;
    const Shape *shape = threadIdx.x % 2 ? (Shape *)&square : &strip;
    out[threadIdx.x] = shape->size(threadIdx.x);
}

struct Mixed { char small; double wide; int list[3]; };

CALLED Mixed doubled(Mixed in, int at) {
    in.wide *= 2;
    in.list[at] *= 3;
    return in;
}

__global__ void structs(int *out) {
    int i = threadIdx.x;
    Mixed m = doubled({1, double(i), {i, i, i}}, i % 3);
    out[i] = m.small + m.wide + m.list[i % 3];
}

CALLED int read(const int *p) { return *p + __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p); }

__global__ void generic(int *out) {
    __shared__ int tile[8];
    int i = threadIdx.x, own = i;
    out[i] = tile[i] = i;
    out[i] = read(out + i) + 10 * read(tile + i) + 100 * read(&own);
}

__global__ void heap(int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, total = 0;
    volatile int *block = (int *)malloc((i + 1) * sizeof(int));
    assert(block && !malloc(size_t(1) << 40));
    for (int k = 0; k <= i; k++) block[k] = k;
    for (int k = 0; k <= i; k++) total += block[k];
    free((void *)block);
    out[i] = total;
}

__global__ void print() {
    int i = threadIdx.x;
    printf("%d %c %.2f %s %lld\n", i, 'a' + i, i + 1.5f, "one", (1ll << 33) + i);
}
