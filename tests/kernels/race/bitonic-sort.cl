// The barrier is left out for strides that stay within a warp.
//@ buffer keys: int[128] = i * 37 % 128
//@ launch: sort(keys) global=128 local=128
//@ expect keys = i
void order(local int *low, local int *high, bool up) {
    int a = *low, b = *high; //~ race "is read while another work-item writes it" "one sub-group"
    if ((a > b) == up)
        *low = b, *high = a; //~ race "is written while another work-item writes it"
}

kernel void sort(global int *keys) {
    local int row[128];
    int l = get_local_id(0);
    row[l] = keys[l];
    for (int size = 2; size <= 128; size *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int stride = size / 2; stride > 0; stride /= 2) {
            if ((l ^ stride) > l)
                order(&row[l], &row[l ^ stride], (l & size) == 0);
            if (!BUG || stride >= 32 || stride == 1)
                barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    keys[l] = row[l];
}
