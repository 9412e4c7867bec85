// The same with fences: too narrow a scope (1), the wrong memory (2), or acquiring before the flag is read (3).
//@ options: -cl-std=CL3.0
//@ buffer flag: int[1] = 0
//@ buffer data: int[2] = 0
//@ launch: pass(flag, data) global=2 local=1
//@ expect data = 42, 43
kernel void pass(global atomic_int *flag, global int *data) {
    if (get_global_id(0) == 0) {
        data[0] = 42;
        atomic_work_item_fence(BUG == 2 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE, memory_order_release,
                               BUG == 1 ? memory_scope_work_group : memory_scope_device);
        atomic_store_explicit(flag, 1, memory_order_relaxed);
    } else {
        if (BUG == 3)
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
        while (!atomic_load_explicit(flag, memory_order_relaxed)) {}
        if (BUG != 3)
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
        data[1] = data[0] + 1; //~[1,2,3] race x1 "CLK_GLOBAL_MEM_FENCE" "memory_scope_device"
    }
}
