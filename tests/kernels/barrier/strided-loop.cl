// The size is no multiple of the group's, so some work-items make one trip fewer.
//@ buffer x: int[100] = i
//@ launch: swap_pairs(x, 100) global=32 local=32
//@ expect x = i ^ 1
kernel void swap_pairs(global int *x, int n) {
    int l = get_local_id(0);
    for (int k = l; (BUG ? k : k - l) < n; k += 32) {
        int other = k < n ? x[k ^ 1] : 0;
        barrier(CLK_GLOBAL_MEM_FENCE); //~ barrier-divergence x1 "work-item 4 ended"
        if (k < n)
            x[k] = other;
    }
}
