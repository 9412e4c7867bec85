// Data behind a flag, for an earlier group: no release (1), no acquire (2), or the flag first (3).
//@ options: -cl-std=CL3.0
//@ buffer flag: int[1] = 0
//@ buffer data: int[2] = 0
//@ launch: pass(flag, data) global=64 local=32
//@ expect data = 42, 43
kernel void pass(global atomic_int *flag, global int *data) {
    if (get_global_id(0) == 63) {
        if (BUG != 3)
            data[0] = 42;
        atomic_store_explicit(flag, 1, BUG == 1 ? memory_order_relaxed : memory_order_release);
        if (BUG == 3)
            data[0] = 42;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_global_id(0) == 0) {
        while (!atomic_load_explicit(flag, BUG == 2 ? memory_order_relaxed : memory_order_acquire)) {}
        data[1] = data[0] + 1; //~[1,2,3] race x1 "`data[0]` is read" "release" "acquire"
    }
}
