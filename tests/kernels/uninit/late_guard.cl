// A condition that a later one overrules decides nothing.
//@ buffer in: int[20] = i
//@ buffer out: int[32] = 0
//@ launch: keep(in, out, 20) global=32 local=32
//@ expect out = i < 20 && i % 2 ? 3 : 0
kernel void keep(global const int *in, global int *out, int n) {
    int i = get_global_id(0), value;
    if (i < n) value = in[i];
    if (value % 2 && value < 50 && i < n + BUG) out[i] = 1; //~ uninitialized "a branch depends on `value`"
    bool is_skipped = value % 2 == 0 || i >= n;
    if (!is_skipped) out[i] += 2;
}
