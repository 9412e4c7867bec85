//@ buffer in: int[32] read_only = i
//@ buffer out: int[32] = 0
//@ launch: twice(in, out) global=32 local=32
//@ expect out = 2 * i
__global__ void twice(int *in, int *out) {
    (BUG ? in : out)[threadIdx.x] = 2 * in[threadIdx.x]; //~ access-mode x32
}
