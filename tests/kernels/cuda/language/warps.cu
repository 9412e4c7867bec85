// Shuffles, votes, barriers and atomics.
//@ options: -arch=sm_80
//@ also: -G
//@ buffer out: int[256]
//@ launch: shuffles(out) global=64 local=64
//@ expect out[0..64] = i / 8 * 8 + 3
//@ expect out[64..128] = i % 16 < 2 ? i - 64 : i - 66
//@ expect out[128..192] = i % 32 > 26 ? i - 128 : i - 123
//@ expect out[192..256] = (i - 192) ^ 9
//@ launch: votes(out) global=48 local=48
//@ expect out[0..48] = i < 32 ? 0x55555555 : 0x5555
//@ expect out[48..96] = i < 80 ? 5 : 2
//@ expect out[96..144] = 15 << (i - 96) % 32 / 4 * 4
//@ expect out[144..192] = i < 176 ? -1 : 0
//@ expect out[192..240] = i < 224 ? 496 : 632
//@ launch: halves(out) global=32 local=32
//@ expect out[0..32] = i < 16 ? 2 * (i + 16) : i - 16
//@ launch: counts(out) global=96 local=96
//@ expect out[0..90] = 30 * 4 + 2
//@ launch: hand_over(out) global=64 local=64
//@ expect out[0..32] = 4 * i + 6

//@ buffer cells: uint[10] = 0, 0, 0, 1000, 0, -1, 0, 0, 0, 0
//@ buffer sums: float[2] = 0
//@ launch: atomics(cells, sums) global=128 local=64
//@ expect cells = 8128, 128 % 10, 10 - 128 % 10, 5, 127, 0, 128, 128, 0, 128
//@ expect sums = 64, 128
//@ launch: lock(cells) global=128 local=64
//@ expect cells[9] = 256

__global__ void shuffles(int *out) {
    int i = threadIdx.x;
    out[i] = __shfl_sync(~0u, i, 3, 8);
    out[64 + i] = __shfl_up_sync(~0u, float(i), 2, 16);
    out[128 + i] = __shfl_down_sync(~0u, double(i), 5);
    out[192 + i] = __shfl_xor_sync(~0u, i, 9);
}

__global__ void votes(int *out) {
    int i = threadIdx.x, same;
    out[i] = __ballot_sync(~0u, i % 2 == 0);
    out[48 + i] = __all_sync(~0u, i < 40) + 2 * __any_sync(~0u, i == 33) + 4 * __uni_sync(~0u, i > 34);
    out[96 + i] = __match_any_sync(~0u, i / 4);
    out[144 + i] = __match_all_sync(~0u, i / 40, &same);
    out[192 + i] = __reduce_add_sync(~0u, i);
}

// The two halves of a warp meet from different places.
__global__ void halves(int *out) {
    __shared__ int tile[32];
    int i = threadIdx.x;
    if (i < 16) {
        tile[i] = i;
        __syncwarp();
        out[i] = tile[i + 16];
    } else {
        tile[i] = 2 * i;
        __syncwarp();
        out[i] = tile[i - 16];
    }
}

__global__ void counts(int *out) {
    int i = threadIdx.x;
    if (i >= 90) return;
    out[i] = 4 * __syncthreads_count(i % 3 == 0) + 2 * __syncthreads_or(i == 70) + __syncthreads_and(i != 70);
}

__global__ void hand_over(int *out) {
    __shared__ int box[32];
    int lane = threadIdx.x % 32, total = 0;
    for (int turn = 0; turn < 4; turn++) {
        if (threadIdx.x >= 32) {
            box[lane] = lane + turn;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            total += box[lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    if (threadIdx.x < 32) out[lane] = total;
}

__global__ void atomics(unsigned *cells, float *sums) {
    __shared__ float part;
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) part = 0;
    __syncthreads();
    atomicAdd(cells, i);
    atomicInc(cells + 1, 9);
    atomicDec(cells + 2, 9);
    atomicMin(cells + 3, i + 5);
    atomicMax((int *)cells + 4, i);
    atomicAnd(cells + 5, ~(1u << i % 32));
    atomicAdd((unsigned long long *)cells + 3, 1ull << 32 | 1);
    for (unsigned old = 0, seen; (seen = atomicCAS(cells + 9, old, old + 1)) != old;) old = seen;
    atomicAdd(sums, 0.5f);
    atomicAdd_block(&part, 1.0f);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sums + 1, part);
}

__global__ void lock(unsigned *cells) {
    while (atomicCAS(cells + 8, 0, 1) != 0) __nanosleep(8);
    __threadfence();
    cells[9]++;
    __threadfence();
    atomicExch(cells + 8, 0);
}
