// The count must release (1) and acquire (2). A barrier of the device's scope does both.
//@ options: -cl-std=CL3.0
//@ buffer done: int[2] = 0
//@ buffer parts: int[128] = 0
//@ buffer totals: int[32] = 0
//@ launch: by_order(done, parts, totals) global=128 local=32
//@ launch: by_barrier(done, parts, totals) global=128 local=32
//@ expect totals = 2 * (4 * i + 192)
#define ORDER (BUG == 1 ? memory_order_acquire : BUG == 2 ? memory_order_release : memory_order_acq_rel)
kernel void by_order(global atomic_int *done, global int *parts, global int *totals) {
    int l = get_local_id(0);
    parts[get_global_id(0)] = get_global_id(0);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    int ticket = work_group_broadcast(l == 0 ? atomic_fetch_add_explicit(done, 1, ORDER) : 0, 0);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    for (int k = l; ticket == 3 && k < 128; k += 32)
        totals[l] += parts[k]; //~[1,2] race x96
}

kernel void by_barrier(global atomic_int *done, global int *parts, global int *totals) {
    local int ticket;
    int l = get_local_id(0);
    parts[get_global_id(0)] = get_global_id(0);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, BUG == 3 ? memory_scope_work_group : memory_scope_device);
    if (l == 0)
        ticket = atomic_fetch_add_explicit(done + 1, 1, memory_order_relaxed);
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    for (int k = l; ticket == 3 && k < 128; k += 32)
        totals[l] += parts[k]; //~[3] race x96
}
