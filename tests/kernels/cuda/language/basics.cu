// Parameters, shared and local arrays, module variables and barriers.
//@ also: -G
//@ buffer in: float[64] = i
//@ buffer out: float[64]
//@ launch: reverse(in, out, 2.0, 3, 60) global=64 local=32 shared=128
//@ expect out[0..60] = 2 * (i / 32 * 32 + 31 - i % 32) + 3 + i % 32

//@ buffer words: int[8]
//@ launch: variables(words) global=8 local=8
//@ expect words = 123, 225, 125, 227, 127, 229, 129, 231
//@ launch: arrays(words, 3) global=8 local=8
//@ expect words = 10 * ((i + 3) % 8) + i

//@ buffer bytes: uchar[24]
//@ launch: pack(bytes, words) global=1
//@ launch: by_value(bytes) global=8 local=8
//@ expect words = 70 + i

//@ buffer ids: int[96]
//@ launch: places(ids) global=4,6,4 local=2,3,2
//@ expect ids = i

template <class T> __global__ void reverse(const T *in, T *out, T scale, char bias, size_t n) {
    __shared__ T tile[32];
    extern __shared__ int extra[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = in[i];
    extra[31 - threadIdx.x] = 31 - threadIdx.x;
    __syncthreads();
    if (i < n) out[i] = scale * tile[31 - threadIdx.x] + bias + extra[threadIdx.x];
}
template __global__ void reverse(const float *, float *, float, char, size_t);

__device__ int table[4] = {10, 20, 30};
__device__ int *second = &table[1];
__constant__ short hundreds[2] = {100, 201};
struct __attribute__((packed)) Odd { char tag; int *to; };
__device__ Odd odd = {1, &table[2]};

__global__ void variables(int *out) {
    int i = threadIdx.x;
    out[i] = *second + table[3] + hundreds[i & 1] + *odd.to / 10 + i;
}

__global__ void arrays(int *out, int turn) {
    int own[8];
    for (int k = 0; k < 8; k++) own[k] = 10 * k + threadIdx.x;
    out[threadIdx.x] = own[(threadIdx.x + turn) % 8];
}

struct Job { int *to; short add[3]; double scale; };

__global__ void pack(Job *job, int *to) { *job = {to, {5, 6, 7}, 10.0}; }

__global__ void by_value(Job job) { job.to[threadIdx.x] = job.add[2 + threadIdx.x / 8] * job.scale + threadIdx.x; }

__global__ void places(int *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    int i = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
    out[i] = i;
}
