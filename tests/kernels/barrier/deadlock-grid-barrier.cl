// A group with no work leaves before the barrier that counts all groups.
//@ seed: 3
//@ buffer arrived: int[1] = 0
//@ buffer out: int[96] = 0
//@ launch: meet(arrived, out, 96) global=128 local=32
//@ expect out = 4
kernel void meet(global int *arrived, global int *out, int n) {
    int g = get_global_id(0);
    if (BUG && get_group_id(0) * 32 >= n)
        return;
    if (get_local_id(0) == 0) {
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < get_num_groups(0)) {} //~ deadlock "work-item 0 and 2 others loop here"
    }
    barrier(CLK_GLOBAL_MEM_FENCE); //~ related "work-item 1 and 92 others wait here"
    if (g < n)
        out[g] = atomic_add(arrived, 0);
}
