// A tree reduction in a local argument, and a scan with barriers inside a called function.
//@ buffer in: int[1024] = i
//@ buffer sums: int[4]
//@ buffer scanned: int[1024]
//@ launch: reduce(in, sums, local 1024) global=1024 local=256
//@ expect sums = 65536 * i + 32640
//@ launch: scan(scanned) global=1024 local=512
//@ expect scanned = (i % 512) * (i % 512 + 1) / 2
kernel void reduce(global const int *in, global int *sums, local int *part) {
    int l = get_local_id(0);
    part[l] = in[get_global_id(0)];
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) part[l] += part[l + step];
    }
    if (l == 0) sums[get_group_id(0)] = part[0];
}

int from_below(local int *row, int value, int distance) {
    int l = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    row[l] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return l >= distance ? row[l - distance] : 0;
}

kernel void scan(global int *out) {
    local int row[512];
    int sum = get_local_id(0);
    for (int distance = 1; distance < 512; distance *= 2) sum += from_below(row, sum, distance);
    out[get_global_id(0)] = sum;
}
