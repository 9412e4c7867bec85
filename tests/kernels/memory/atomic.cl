// A histogram whose largest value has no bin.
//@ buffer bins: int[10] = 0
//@ launch: histogram(bins) global=110 local=10
//@ expect bins = i < 9 ? 10 : 20
kernel void histogram(global int *bins) {
    atomic_inc(&bins[min((int)get_global_id(0) / 10, 9 + BUG)]); //~ out-of-bounds x10 "bins[10]"
}
