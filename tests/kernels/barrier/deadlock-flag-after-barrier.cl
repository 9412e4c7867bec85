// The flag that one side waits for is raised after the barrier that the other side cannot pass.
//@ buffer out: int[64]
//@ launch: wait(out) global=64 local=64
//@ expect out = 1
kernel void wait(global int *out) {
    local int flag;
    int l = get_local_id(0);
    if (l == 0)
        flag = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 32)
        while (!atomic_or(&flag, 0)) {} //~ deadlock "work-item 0 and 31 others loop here"
    if (l == 63 && !BUG)
        atomic_inc(&flag);
    barrier(CLK_LOCAL_MEM_FENCE); //~ related "work-item 32 and 31 others wait here"
    if (l == 63 && BUG)
        atomic_inc(&flag);
    out[l] = atomic_or(&flag, 0);
}
