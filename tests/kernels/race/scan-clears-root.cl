// A Blelloch scan, whose root is cleared by another work-item than the one that has just summed it.
//@ buffer x: int[64] = 2
//@ launch: scan(x) global=32 local=32
//@ expect x = 2 * i
kernel void scan(global int *x) {
    local int tree[64];
    int l = get_local_id(0);
    vstore2(vload2(l, x), l, tree);
    for (int span = 1; span < 64; span *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = span * (2 * l + 2) - 1;
        if (right < 64)
            tree[right] += tree[right - span]; //~ related "work-item 0"
    }
    if (l == (BUG ? 31 : 0))
        tree[63] = 0; //~ race "`tree[63]`" "work-item 31"
    for (int span = 32; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = span * (2 * l + 2) - 1;
        if (right < 64) {
            int left = tree[right - span];
            tree[right - span] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore2(vload2(l, tree), l, x);
}
