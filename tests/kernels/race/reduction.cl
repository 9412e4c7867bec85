// A tree reduction needs a barrier after the load (1) and after each step (2).
//@ buffer in: int[256] read_only = i
//@ buffer out: int[2]
//@ launch: reduce(in, out) global=256 local=128
//@ expect out = 8128, 24512
kernel void reduce(global const int *in, global int *out) {
    local int part[128];
    int l = get_local_id(0);
    part[l] = in[get_global_id(0)]; //~[1] related "written by work-item 64"
    if (BUG != 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 64; step > 0; step /= 2) {
        if (l < step)
            part[l] += part[l + step]; //~[1] race x128 "`part[64]` is read" "no barrier(CLK_LOCAL_MEM_FENCE) lies between"
        //~[2]^ race "`part[32]` is read" "written by work-item 32" "no barrier(CLK_LOCAL_MEM_FENCE) lies between"
        if (BUG != 2)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0)
        out[get_group_id(0)] = part[0];
}
