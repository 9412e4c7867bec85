// Each work-item clears one bin, but there are more bins than work-items.
//@ buffer in: int[128] = i
//@ buffer bins: int[128] = 0
//@ launch: count(in, bins) global=128 local=64
//@ expect bins = 1
kernel void count(global const int *in, global int *bins) {
    local int own[128]; //~ related "`own` is declared here"
    int l = get_local_id(0);
    for (int b = l; b < (BUG ? 64 : 128); b += 64) own[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[in[get_global_id(0)]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int b = l; b < 128; b += 64) atomic_add(&bins[b], own[b]); //~ uninitialized "`own[64]`"
}
