//@ buffer out: int[1]
//@ launch: reduce(out) global=64 local=64
//@ expect out = 2016
kernel void reduce(global int *out) {
    local int part[64];
    int l = get_local_id(0);
    part[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 32; step > 0; step /= 2) {
        if (l < step) {
            part[l] += part[l + step];
            if (BUG)
                barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence "work-item 32"
        }
        if (!BUG)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0)
        *out = part[0];
}
