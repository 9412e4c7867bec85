// The mask was written for one row of sixteen threads.
//@ buffer out: uint[32]
//@ launch: odd(out) global=16,2 local=16,2
//@ expect out = i < 16 ? 0xaaaa : 0xaaaa0000
__global__ void odd(unsigned *out) {
    unsigned mask = 0xffffu << (BUG ? 0 : 16 * threadIdx.y);
    out[16 * threadIdx.y + threadIdx.x] = __ballot_sync(mask, threadIdx.x % 2); //~ barrier-divergence "0x0000ffff"
}
