// Scratch space moved to global memory and the barrier did not follow (1), or the flags are joined by `||` (2).
//@ buffer scratch: int[128]
//@ buffer out: int[128]
//@ launch: reverse(scratch, out) global=128 local=64
//@ expect out = i ^ 63
kernel void reverse(global int *scratch, global int *out) {
    int g = get_global_id(0);
    scratch[g] = g;
#if BUG == 2
    barrier(CLK_LOCAL_MEM_FENCE || CLK_GLOBAL_MEM_FENCE);
#else
    barrier(BUG ? CLK_LOCAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    out[g] = scratch[g ^ 63]; //~ race x128 "add CLK_GLOBAL_MEM_FENCE"
}
