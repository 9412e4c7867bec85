// Atomics whose order leaves no trace, and text that is printed once.
//@ checks: all
//@ buffer bins: int[8] = 0
//@ buffer next: int[1] = 0
//@ buffer out: int[64]
//@ launch: work(bins, next, out) global=64 local=16
//@ expect bins = 8
//@ expect out = i * i
//@ prints: "once\n"
kernel void work(global int *bins, global int *next, global int *out) {
    int job = atomic_inc(next);
    out[job] = job * job;
    atomic_inc(&bins[job % 8]);
    if (job == 0) printf("once\n");
}
