// Each group raises a flag, and the first group's work-items watch one each before they let all go.
//@ options: -cl-std=CL3.0
//@ seed: 6
//@ buffer flags: int[8] = 0
//@ buffer x: int[64] = 0
//@ buffer out: int[64]
//@ launch: reverse(flags, x, out) global=64 local=8
//@ expect out = 63 - i
kernel void reverse(global atomic_int *flags, global int *x, global int *out) {
    int l = get_local_id(0), group = get_group_id(0), g = get_global_id(0);
    x[g] = g;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 0)
        atomic_store(&flags[group], 1);
    if (group == 0) {
        while (atomic_load(&flags[l]) != 1) {}
        barrier(CLK_GLOBAL_MEM_FENCE);
        atomic_store_explicit(&flags[l], 2, BUG ? memory_order_relaxed : memory_order_release);
    }
    if (l == 0)
        while (atomic_load(&flags[group]) != 2) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[g] = x[63 - g]; //~ race x56
}
