// Of the NaNs that one line makes, the finding shows one that gets out. The launch works in place.
//@ checks: all
//@ buffer data: float[8] = i - 4
//@ launch: roots(data) global=8
//@ expect data[0..6] = i < 4 ? 0 : i - 4
kernel void roots(global float *data) {
    int i = get_global_id(0);
    float held[4];
    held[i % 4] = sqrt(data[i]); //~ nan x1 "`sqrt(-1.0)`" "made by work-item 3"
    data[i] = i < 4 - BUG ? 0 : held[i % 4];
}
