// Every work-item spins for it: a relaxed lock (1), a relaxed unlock (2).
//@ options: -cl-std=CL3.0
//@ seed: 2
//@ buffer lock: int[1] = 0
//@ buffer total: int[1] = 0
//@ launch: add(lock, total) global=120 local=40
//@ expect total = 7140
kernel void add(global atomic_flag *lock, global int *total) {
    while (atomic_flag_test_and_set_explicit(lock, BUG == 1 ? memory_order_relaxed : memory_order_acquire)) {}
    *total += get_global_id(0); //~ race "release" "acquire"
    atomic_flag_clear_explicit(lock, BUG == 2 ? memory_order_relaxed : memory_order_release);
}
