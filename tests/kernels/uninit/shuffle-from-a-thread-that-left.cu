// A warp's sum takes in lanes that have returned. With all of them there, junk in unused lanes is harmless.
//@ buffer in: int[20] = 1
//@ buffer out: int[1]
//@ launch: sum(in, out, 20) global=32 local=32
//@ expect out = 20
__global__ void sum(const int *in, int *out, int n) {
    int t = threadIdx.x;
    unsigned mask = __ballot_sync(~0u, t < n);
    if (t >= n) return;
    int mine = in[t];
    for (int step = 16; step > 0; step /= 2) {
        int other = __shfl_down_sync(mask, mine, step);
        if (BUG || t + step < n) mine += other;
    }
    if (t == 0) *out = mine; //~ uninitialized "a shuffle from a thread"
}
