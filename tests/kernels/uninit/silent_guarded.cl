// Variables and arrays that are written and read under the same condition.
//@ buffer in: int[32] = i
//@ buffer out: int[32] = 0
//@ launch: guarded(in, out, 3) global=32
//@ expect out = i % 2 ? 4 * i + 5 : 2
kernel void guarded(global const int *in, global int *out, int n) {
    int i = get_global_id(0), value, previous, some[4], rises = 0;
    global const int *from;
    if (i % 2) from = in + i;
    if (i % 2) value = *from;
    for (int k = 0; k < 4; k++)
        if (k < n && i % 2) some[k] = value + k;
    for (int k = 0; k < n; k++) {
        if (k > 0 && in[k] > previous) rises++;
        previous = in[k];
    }
    int total = i % 2 ? value : 0;
    for (int k = 0; k < 4; k++) total += k < n && i % 2 ? some[k] : 0;
    out[i] = total + rises;
}
