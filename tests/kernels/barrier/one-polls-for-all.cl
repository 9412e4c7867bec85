// One work-item polls and tells its group through local memory. Storing the same answer again is no progress.
//@ options: -cl-std=CL2.0
//@ buffer arrived: int[1] = 0
//@ buffer out: int[96]
//@ launch: wait_for_all(arrived, out) global=96 local=32
//@ expect out = 3
kernel void wait_for_all(global atomic_int *arrived, global int *out) {
    local int seen;
    if (get_local_id(0) == 0) atomic_fetch_add(arrived, 1);
    int mine;
    do {
        if (get_local_id(0) == 0) seen = atomic_load(arrived); //~ deadlock
        barrier(CLK_LOCAL_MEM_FENCE);
        mine = seen;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (mine < get_num_groups(0) + BUG);
    out[get_global_id(0)] = mine;
}
