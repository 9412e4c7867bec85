// Of a node's two children, the second to arrive goes on upwards, as when a bounding hierarchy is fitted.
//@ seed: 7
//@ buffer visits: int[64] = 0
//@ buffer sizes: int[128] = 0
//@ launch: fit(visits, sizes) global=64 local=16
//@ expect sizes[0..4] = 0, 64, 32, 32
kernel void fit(global int *visits, global int *sizes) {
    int node = 64 + get_global_id(0), size = 1;
    while (true) {
        sizes[node] = size;
        if (!BUG)
            mem_fence(CLK_GLOBAL_MEM_FENCE);
        if (node == 1 || atomic_inc(&visits[node / 2]) == 0)
            return;
        size += sizes[node ^ 1]; //~ race x63
        node /= 2;
    }
}
