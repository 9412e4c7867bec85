// Each group waits for the one before it by a flag that is only set if that one started first.
//@ checks: memory,order
//@ buffer started: int[1] = 0
//@ buffer ready: int[1] = 0
//@ launch: pair(started, ready) global=2 local=1
//@[*] expect ready = 1
kernel void pair(global int *started, global int *ready) {
    bool is_first = atomic_inc(started) == 0;
    if (get_group_id(0) == 0 && (is_first || !BUG)) atomic_xchg(ready, 1);
    while (atomic_or(ready, 0) == 0) {} //~ order-dependent "whether the launch ends" "`--seed 1`"
}
