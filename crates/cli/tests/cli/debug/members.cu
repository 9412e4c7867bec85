// C++ as nvcc describes it with -G: members, references, captures, and the toolkit's short floats.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Tally {
    int n;
    __device__ void add(const float &x, int (&row)[2], int *&cursor) {
        n += x + row[1] + *cursor++;
    }
};
struct Scale { int unused; float by[2]; };
namespace limits { __device__ int n = 3; }
__global__ void members(__half *out, int *in, Scale scale, int n) {
    Tally tally = {20};
    int row[2] = {1, 2}, *cursor = in;
    float x = limits::n * 0.5f;
    tally.add(x, row, cursor);
    __nv_bfloat16 brain = __float2bfloat16(2.5f);
    float sum = 0;
    for (int i = 0; i < 2; i++)
        sum += scale.by[i];
    out[0] = __float2half(sum + n);
    in[0] = in[1] + in[2] + in[3] + in[4] + in[5] + in[6] + in[7];
}

int main() {
    __half *out;
    int *in;
    cudaMalloc(&out, sizeof(__half));
    cudaMalloc(&in, 8 * sizeof(int));
    cudaMemset(in, 0, 8 * sizeof(int));
    members<<<1, 1>>>(out, in, {0, {0.25f, 0.5f}}, 77);
    return cudaFree(out) || cudaFree(in);
}
