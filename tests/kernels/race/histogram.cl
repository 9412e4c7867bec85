// The bins are cleared (1), counted (2) and merged (3, 4), and each step has its way to go wrong.
//@ buffer data: uchar[256] read_only = i * 7
//@ buffer bins: int[16] = 0
//@ launch: histogram(data, bins) global=256 local=64
//@ expect bins = 16
kernel void histogram(global const uchar *data, global int *bins) {
    local int mine[16];
    int l = get_local_id(0), bin = data[get_global_id(0)] % 16;
    if (l < 16)
        mine[l] = 0;
    if (BUG != 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (BUG == 2)
        mine[bin]++; //~[2] race "use an atomic"
    else
        atomic_inc(&mine[bin]); //~[1] race "atomically written while another work-item writes it"
    if (BUG != 3)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 16 && BUG == 4)
        bins[l] += mine[l]; //~[4] race "`bins[0]`" "use atomics"
    else if (l < 16)
        atomic_add(&bins[l], mine[l]); //~[3] race "is read while another work-item writes it atomically"
}
