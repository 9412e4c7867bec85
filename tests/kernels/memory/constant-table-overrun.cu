//@ buffer out: int[32]
//@ launch: look_up(out) global=32 local=32
//@ expect out = 1 << i % 4
__constant__ int powers[4] = {1, 2, 4, 8};
__global__ void look_up(int *out) {
    out[threadIdx.x] = powers[threadIdx.x % (4 + BUG)]; //~ out-of-bounds x6 "powers"
}
