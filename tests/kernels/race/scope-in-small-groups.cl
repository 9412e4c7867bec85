// Groups so small that the emulator may run them as one are still different groups.
//@ options: -cl-std=CL3.0
//@ buffer n: int[1] = 0
//@ launch: count(n) global=256 local=2
//@ expect n = 256
kernel void count(global atomic_int *n) {
    atomic_fetch_add_explicit(n, 1, memory_order_relaxed, BUG ? memory_scope_work_group : memory_scope_device);
    //~^ race x254 "memory_scope_device"
}
