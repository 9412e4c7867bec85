// A barrier, then one work-item fences and counts. The barrier alone reaches no other group.
//@ seed: 4
//@ buffer done: uint[1] = 0
//@ buffer parts: int[128] = 0
//@ buffer total: int[1] = 0
//@ launch: sum(done, parts, total) global=128 local=32
//@ expect total = 8128
kernel void sum(global uint *done, global int *parts, global int *total) {
    parts[get_global_id(0)] = get_global_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) != 0)
        return;
    if (!BUG)
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(done) == 3)
        for (int k = 0; k < 128; k++)
            *total += parts[k]; //~ race x96 "`parts["
}
