// The form that vendors teach, which also resets the counter for the next launch with a plain store.
// The fence is missing (1), or comes before the write (2).
//@ buffer done: uint[1] = 0
//@ buffer parts: int[8] = 0
//@ buffer total: int[1] = 0
//@ launch: sum(done, parts, total) global=256 local=32
//@ launch: sum(done, parts, total) global=256 local=32
//@ expect total = 2 * 36
//@ expect done = 0
kernel void sum(global uint *done, global int *parts, global int *total) {
    local bool is_last;
    int l = get_local_id(0), groups = get_num_groups(0);
    if (l == 0) {
        if (BUG == 2)
            mem_fence(CLK_GLOBAL_MEM_FENCE);
        parts[get_group_id(0)] = get_group_id(0) + 1;
        if (BUG == 0)
            mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(done) == groups - 1;
    }
    barrier(BUG ? CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
    if (is_last && l < groups)
        atomic_add(total, parts[l]); //~ race x14 "`parts[0]`" "mem_fence(CLK_GLOBAL_MEM_FENCE)"
    if (is_last && l == 0)
        *done = 0; //~[1] race "`done[0]` is written"
}
