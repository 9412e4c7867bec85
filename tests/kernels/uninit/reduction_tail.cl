// The work-items past the end leave their part of the scratch array unwritten.
//@ buffer in: int[100] = 1
//@ buffer out: int[2]
//@ launch: sum(in, out, local 256, 100) global=128 local=64
//@ expect out = 64, 36
kernel void sum(global const int *in, global int *out, local int *part, int n) {
    int i = get_global_id(0), l = get_local_id(0);
    if (i < n) part[l] = in[i];
    else if (!BUG) part[l] = 0;
    for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) part[l] += part[l + step];
    }
    if (l == 0) out[get_group_id(0)] = part[0]; //~ uninitialized x1 "`out[1]`" "`part[" "local memory"
}
