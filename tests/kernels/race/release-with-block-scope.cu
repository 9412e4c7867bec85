//@ buffer message: int[1] = 0
//@ buffer flag: int[1] = 0
//@ buffer out: int[1]
//@ launch: pass(message, flag, out) global=2 local=1
//@ expect out = 42
__global__ void pass(int *message, int *flag, int *out) {
    if (blockIdx.x == 1) {
        *message = 42;
        if (BUG) asm volatile("fence.acq_rel.cta; st.relaxed.gpu.b32 [%0], 1;" ::"l"(flag) : "memory");
        else asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(flag) : "memory");
    } else {
        int seen;
        do asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
        while (!seen);
        *out = *message; //~ race
    }
}
