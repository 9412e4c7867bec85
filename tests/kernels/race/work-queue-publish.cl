// Consumers start before the producers. A job is taken for ready as soon as its slot is claimed.
//@ options: -cl-std=CL3.0
//@ buffer ends: int[2] = 0
//@ buffer ready: int[32] = 0
//@ buffer jobs: int[32] = 0
//@ buffer total: int[1] = 0
//@ launch: work(ends, ready, jobs, total) global=64 local=16
//@ expect total = 1520
kernel void work(global atomic_int *ends, global atomic_int *ready, global int *jobs, global atomic_int *total) {
    if (get_group_id(0) >= 2) {
        int slot = atomic_fetch_add(&ends[0], 1);
        jobs[slot] = get_global_id(0);
        atomic_store(&ready[slot], 1);
    } else {
        int slot = atomic_fetch_add(&ends[1], 1);
        while (BUG ? atomic_load(&ends[0]) <= slot : !atomic_load(&ready[slot])) {}
        atomic_fetch_add(total, jobs[slot]); //~ race "`jobs["
    }
}
