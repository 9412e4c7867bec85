// The counter is cleared by global id, so only in the first group.
//@ buffer out: int[64] = 0
//@ launch: slots(out) global=64 local=16
//@ expect out = 1
kernel void slots(global int *out) {
    local int next;
    if ((BUG ? get_global_id(0) : get_local_id(0)) == 0) next = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int slot = atomic_inc(&next); //~ related "`next` is read here"
    out[16 * get_group_id(0) + slot] = 1; //~ uninitialized x48 "an address depends on `next`"
}
