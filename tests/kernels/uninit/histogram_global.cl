// The bins are never cleared. That is one finding, and the launch that uses them adds none.
//@ buffer in: int[256] = i % 16
//@ buffer bins: int[16]
//@ buffer full: int[16] = 0
//@[0] launch: clear(bins) global=16
//@ launch: count(in, bins) global=256 local=64
//@ launch: mark(bins, full) global=16
//@ expect bins = 16
//@ expect full = 1
kernel void clear(global int *bins) { bins[get_global_id(0)] = BUG; }

kernel void count(global const int *in, global int *bins) {
    atomic_inc(&bins[in[get_global_id(0)]]); //~ uninitialized "`bins[0]` is updated atomically"
}

kernel void mark(global const int *bins, global int *full) {
    if (bins[get_global_id(0)] > 8) full[get_global_id(0)] = 1;
}
