// The last steps of a reduction, trusting `volatile` (1) or a fence (2) to keep 32 work-items in step.
//@ options: -cl-std=CL3.0
//@ buffer in: int[128] read_only = i
//@ buffer out: int[2]
//@ launch: reduce(in, out, local 256) global=128 local=64
//@ expect out = 2016, 6112
kernel void reduce(global const int *in, global int *out, volatile local int *part) {
    int l = get_local_id(0);
    part[l] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 32) {
        for (int step = 32; step > 0; step /= 2) {
            if (l < step)
                part[l] += part[l + step]; //~ race "`part[16]`" "need not run in lockstep"
            if (BUG == 0)
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            if (BUG == 2)
                mem_fence(CLK_LOCAL_MEM_FENCE);
        }
    }
    if (l == 0)
        out[get_group_id(0)] = part[0];
}
