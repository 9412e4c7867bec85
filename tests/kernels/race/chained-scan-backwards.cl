// Each group waits for the one after it.
//@ buffer ready: int[17] = i == 16
//@ buffer carry: int[17] = 0
//@ launch: suffix(ready, carry) global=256 local=16
//@ expect carry = 16 - i
kernel void suffix(global int *ready, global int *carry) {
    int group = get_group_id(0);
    if (get_local_id(0) == 0) {
        while (atomic_add(&ready[group + 1], 0) == 0) {}
        carry[group] = carry[group + 1] + 1; //~ race x15 "`carry[15]`"
        if (!BUG)
            mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(&ready[group]);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}
