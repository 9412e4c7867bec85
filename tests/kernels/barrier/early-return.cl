// The usual guard against a rounded-up size comes before a barrier.
//@ buffer x: int[100] = i
//@ launch: swap_pairs(x, 100) global=128 local=64
//@ expect x = i ^ 1
kernel void swap_pairs(global int *x, int n) {
    local int row[64];
    int l = get_local_id(0), g = get_global_id(0);
    if (BUG && g >= n)
        return;
    row[l] = g < n ? x[g] : 0;
    barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence x1 "already ended" "work-item 64" "work-item 100" "group 1"
    if (g < n)
        x[g] = row[l ^ 1];
}
