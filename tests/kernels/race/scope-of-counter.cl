// A group's scope on a counter that all groups share (1), and a sub-group's on one of the group (2).
//@ options: -cl-std=CL3.0
//@ buffer counts: int[5] = 0
//@ launch: count(counts) global=256 local=64
//@ expect counts = 64, 64, 64, 64, 256
kernel void count(global atomic_int *counts) {
    memory_scope wide = BUG == 1 ? memory_scope_work_group : memory_scope_device;
    memory_scope narrow = BUG == 2 ? memory_scope_sub_group : memory_scope_work_group;
    atomic_fetch_add_explicit(&counts[4], 1, memory_order_relaxed, wide); //~[1] race x192 "memory_scope_device"
    atomic_fetch_add_explicit(&counts[get_group_id(0)], 1, memory_order_relaxed, narrow);
    //~[2]^ race x128 "memory_scope_work_group"
}
