// The loop that the programming guide teaches is silent. A plain update is not.
//@ buffer in: double[64] = i * 7 % 64
//@ buffer best: double[1] = 0
//@ launch: largest(in, best) global=64 local=32
//@ expect best = 63
__global__ void largest(const double *in, double *best) {
    double mine = in[blockIdx.x * blockDim.x + threadIdx.x];
#if BUG
    *best = fmax(*best, mine); //~ race
#else
    unsigned long long *cell = (unsigned long long *)best, old = *cell, assumed;
    do {
        assumed = old;
        old = atomicCAS(cell, assumed, __double_as_longlong(fmax(mine, __longlong_as_double(assumed))));
    } while (old != assumed);
#endif
}
