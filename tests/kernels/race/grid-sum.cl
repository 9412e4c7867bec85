// All add to a sum, and all read it after a barrier over all groups. One straggler adds after the barrier.
//@ options: -cl-std=CL3.0
//@ buffer cells: int[2] = 0
//@ buffer out: int[256]
//@ launch: share(cells, out) global=256 local=32
//@ expect out = 256
kernel void share(global atomic_int *cells, global int *out) {
    bool is_late = BUG && get_global_id(0) == 100;
    if (!is_late)
        atomic_fetch_add_explicit(&cells[1], 1, memory_order_relaxed);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_fetch_add(&cells[0], 1);
        while (atomic_load(&cells[0]) < get_num_groups(0)) {}
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (is_late)
        atomic_fetch_add_explicit(&cells[1], 1, memory_order_relaxed); //~ race "work-item 100"
    out[get_global_id(0)] = ((global int *)cells)[1];
}
