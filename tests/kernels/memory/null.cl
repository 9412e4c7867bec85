// An optional argument that is used without a test.
//@ buffer out: int[4] = 1
//@ launch: add_bias(out, null) global=4
//@ expect out = 1
kernel void add_bias(global int *out, global const int *bias) {
    int i = get_global_id(0);
    if (BUG || bias) out[i] += bias[i]; //~ out-of-bounds x4 "null"
}
