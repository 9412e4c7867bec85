// Addresses are integers in PTX. Whatever is done to them, correct accesses stay silent.
//@ also: -G
//@ buffer a: int[32] = i
//@ buffer b: int[32] = 100 + i
//@ buffer out: int[32]
//@ launch: outside(a, out, 32, 1000000) global=32 local=32
//@ expect out = 496 + 2 * i
//@ launch: in_step(a, b, out, 32) global=32 local=32
//@ expect out = 3200 + 2 * i
//@ launch: disguised(a, b, out, 8) global=32 local=32
//@ expect out = (i % 2 ? 100 + i : i) + (i % 2 ? i - 1 : 101 + i) + 102 + i
//@ launch: swapped(a, out, 3) global=32 local=32 shared=160
//@ expect out = 2 * ((i + 3) % 32) + (i ? (i + 2) % 32 : 0)
//@ launch: any_space(a, out) global=32 local=32
//@ expect out = i % 4 == 0 ? i : i % 4 == 1 ? 2 * i : i % 4 == 2 ? 3 * i : 8
//@ buffer table: long[4]
//@ launch: link(table, a, b) global=1
//@ launch: follow(table, table, out) global=32 local=32
//@ expect out = 100 + 2 * i + 31 + 131
#include <cstdint>

__global__ void outside(const int *a, int *out, int n, int far) {
    const int *from_one = a - 1, *distant = a + far;
    int sum = 0;
    for (const int *at = a + n; at != a;) sum += *--at;
    out[threadIdx.x] = sum + from_one[threadIdx.x + 1] + distant[int(threadIdx.x) - far];
}

// The compiler may step one pointer, and reach the others by their distances.
__global__ void in_step(const int *a, const int *b, int *out, size_t n) {
    int sum = 0;
    for (const int *end = a + n; a != end;) sum += *b++ - *a++;
    out[threadIdx.x] = sum + (b - n)[threadIdx.x] - 100 + (a - n)[threadIdx.x];
}

__global__ void disguised(int *a, int *b, int *out, size_t bytes) {
    int i = threadIdx.x;
    uintptr_t both = uintptr_t(a) ^ uintptr_t(b), chosen = uintptr_t(a) ^ (both & -uintptr_t(i % 2));
    uintptr_t tagged = (chosen + 4 * i) | 1, theirs = __shfl_xor_sync(~0u, tagged, 1);
    const int *moved = (int *)((char *)a + (uintptr_t(b) - uintptr_t(a)) + bytes);
    out[i] = *(int *)(tagged & ~3ul) + *(int *)(theirs - 1) + (i < 30 ? moved[i] : 102 + i);
}

__global__ void swapped(const int *a, int *out, int turns) {
    __shared__ int first[32];
    __shared__ int *published;
    extern __shared__ char raw[];
    int *from = first, *to = (int *)((uintptr_t(raw + 1) + 15) & ~15ul), i = threadIdx.x, word;
    from[i] = a[i];
    for (int turn = 0; turn < turns; turn++) {
        __syncthreads();
        to[i] = from[(i + 1) % 32];
        int *spare = from;
        from = to, to = spare;
    }
    if (i == 0) published = from - 1;
    __syncthreads();
    asm volatile("ld.shared.b32 %0, [%1+-64];" : "=r"(word) : "r"(unsigned(__cvta_generic_to_shared(from + i)) + 64));
    out[i] = word + from[i] + (i ? published[i] : 0);
}

__constant__ int fixed[2] = {7, 8};

__global__ void any_space(const int *a, int *out) {
    __shared__ int tile[32];
    int i = threadIdx.x, own[2] = {0, 3 * i};
    tile[i] = 2 * i;
    const int *choices[] = {a + i, tile + i, own + 1, fixed + 1};
    out[i] = *choices[i % 4];
}

struct Table { const int *starts[2], *ends[2]; };

__global__ void link(Table *table, int *a, int *b) { *table = {{a, b}, {a + 32, b + 32}}; }

__global__ void follow(const Table *stored, const __grid_constant__ Table passed, int *out) {
    int i = threadIdx.x;
    out[i] = stored->starts[i % 2][i] + passed.starts[1 - i % 2][i] + stored->ends[0][-1] + passed.ends[1][-1];
}
