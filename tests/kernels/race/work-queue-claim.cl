// Persistent groups claim chunks, and the next claim overwrites one that is still being read.
//@ buffer next: int[1] = 0
//@ buffer out: int[512] = 0
//@ launch: work(next, out, 512) global=64 local=32
//@ expect out = i + 1
kernel void work(global int *next, global int *out, int n) {
    local int chunk;
    while (true) {
        if (get_local_id(0) == 0)
            chunk = atomic_add(next, 32); //~ race "`chunk` is written while another work-item reads it"
        barrier(CLK_LOCAL_MEM_FENCE);
        int k = chunk + get_local_id(0);
        if (!BUG)
            barrier(CLK_LOCAL_MEM_FENCE);
        if (k >= n)
            return;
        out[k] += k + 1;
    }
}
