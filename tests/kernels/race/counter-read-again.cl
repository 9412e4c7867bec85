// A compaction takes its slot from the counter, and not from what the atomic returned.
//@ buffer n: int[1] = 0
//@ buffer taken: int[65] = 0
//@ launch: compact(n, taken) global=128 local=32
//@ expect n = 64
//@ expect taken = i < 64
kernel void compact(global int *n, global int *taken) {
    if (get_global_id(0) % 2 == 0) {
        int slot = atomic_inc(n);
        if (BUG)
            slot = *n - 1; //~ race "`n[0]` is read while another work-item writes it atomically"
        atomic_inc(&taken[slot]);
    }
}
