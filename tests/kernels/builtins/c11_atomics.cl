// The orders and scopes come from arguments, so that they are not known when the kernel is compiled.
//@ options: -cl-std=CL3.0
//@ buffer n: int[8] = 0
//@ buffer sum: float[1] = 0
//@ launch: update(n, sum, 4, 2) global=64 local=16
//@ expect n = 64, -32, 15, 64, 0, 64, 9, 1
//@ expect sum = 32
//@ launch: single(n, 5 + BUG) global=1
//@ expect n[0..7] = 11, 0, 3, 1, 3, 5, 5
kernel void update(global int *plain, global atomic_float *sum, uint order, uint scope) {
    global atomic_int *n = (global atomic_int *)plain;
    atomic_fetch_add_explicit(n, 1, order, scope);
    atomic_fetch_min(n + 1, (int)get_global_id(0) - 32);
    atomic_fetch_or_explicit(n + 2, 1 << get_group_id(0), memory_order_relaxed);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope);

    float seen = atomic_load(sum);
    while (!atomic_compare_exchange_weak(sum, &seen, seen + 0.5f)) {}

    global atomic_flag *lock = (global atomic_flag *)(n + 4);
    for (bool done = false; !done;) {
        if (!atomic_flag_test_and_set_explicit(lock, memory_order_acquire)) {
            plain[3]++;
            atomic_flag_clear_explicit(lock, memory_order_release);
            done = true;
        }
    }

    local atomic_uint count;
    if (get_local_id(0) == 0)
        atomic_init(&count, 16);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    if (atomic_fetch_sub_explicit(&count, 1, memory_order_relaxed, memory_scope_work_group) == 1)
        atomic_fetch_add(n + 5, 16);
    if (atomic_exchange(n + 6, 9) == 0)
        atomic_fetch_xor(n + 7, 1);
}

// A compare-exchange that fails says what it found.
kernel void single(global int *out, uint order) {
    global atomic_int *n = (global atomic_int *)out;
    atomic_store_explicit(n, 3, order); //~ unsupported "invalid memory order"
    int expected = 4;
    out[1] = atomic_compare_exchange_strong(n, &expected, 5);
    out[2] = expected;
    out[3] = atomic_compare_exchange_strong_explicit(n, &expected, 5, order, memory_order_relaxed, memory_scope_device);
    out[4] = expected;
    out[5] = atomic_load_explicit(n, memory_order_acquire);
    out[6] = atomic_exchange_explicit(n, 11, order);
}
