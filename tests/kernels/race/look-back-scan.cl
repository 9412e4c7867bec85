// Each group publishes its sum, looks back for a prefix, and publishes that. The seed starts the last group first.
// One of the two flags is relaxed.
//@ options: -cl-std=CL3.0
//@[0] seed: 1
//@ buffer states: int[8] = 0
//@ buffer sums: int[8] = 0
//@ buffer prefixes: int[8] = 0
//@ buffer x: int[256] = 1
//@ launch: scan(states, sums, prefixes, x) global=256 local=32
//@ expect x = i + 1
enum { NOTHING, SUM, PREFIX };

kernel void scan(global atomic_int *states, global int *sums, global int *prefixes, global int *x) {
    int group = get_group_id(0), own = work_group_scan_inclusive_add(x[get_global_id(0)]), before = 0;
    if (get_local_id(0) == 31) {
        sums[group] = own;
        atomic_store_explicit(&states[group], SUM, memory_order_release);
        for (int other = group - 1; other >= 0;) {
            int state = atomic_load_explicit(&states[other], memory_order_acquire);
            if (state == PREFIX) {
                before += prefixes[other]; //~ race x7 "`prefixes[0]`"
                break;
            }
            if (state == SUM)
                before += sums[other--];
        }
        prefixes[group] = before + own;
        atomic_store_explicit(&states[group], PREFIX, BUG ? memory_order_relaxed : memory_order_release);
    }
    x[get_global_id(0)] = own + work_group_broadcast(before, 31);
}
