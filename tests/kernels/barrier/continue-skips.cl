// A `continue` for empty rows skips the barrier at the loop's end.
//@ buffer weights: int[128] read_only = i != 70
//@ buffer out: int[32]
//@ launch: weigh(weights, out) global=32 local=32
//@ expect out = 4 - (i == 6)
kernel void weigh(global const int *weights, global int *out) {
    int l = get_local_id(0), sum = 0;
    for (int row = 0; row < 4; row++) {
        int weight = weights[row * 32 + l];
        if (BUG && weight == 0)
            continue;
        sum += weight;
        barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence "work-item 6"
    }
    out[l] = sum;
}
