// Every work-item fences, a barrier, and one counts. The barrier is missing (1), or only one fences (2).
//@ seed: 3
//@ buffer done: uint[1] = 0
//@ buffer parts: int[256] = 0
//@ buffer totals: int[64]
//@ launch: sum(done, parts, totals) global=256 local=64
//@ expect totals = 4 * i + 384
kernel void sum(global uint *done, global int *parts, global int *totals) {
    local uint ticket;
    int l = get_local_id(0);
    parts[get_global_id(0)] = get_global_id(0);
    if (BUG != 2 || l == 0)
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (BUG != 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0)
        ticket = atomic_inc(done);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ticket == 3)
        totals[l] = parts[l] + parts[64 + l] + parts[128 + l] + parts[192 + l]; //~ race x189 "`parts["
}
