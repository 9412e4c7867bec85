// What main.c loads, as PTX and as fatbins.
extern "C" {
__device__ int bias = 100;

__global__ void scale(char factor, int *data) { data[threadIdx.x] = factor * data[threadIdx.x] + bias; }

__global__ void fetch(cudaTextureObject_t texture, int *out) { out[threadIdx.x] = tex2D<int>(texture, threadIdx.x, 1); }
}
