// An array that is indexed by data stays in memory. It is declared in a loop, so each turn starts afresh.
//@ buffer in: int[64] = i % 4
//@ buffer out: int[16]
//@ launch: modes(in, out) global=8
//@ expect out = 1
kernel void modes(global const int *in, global int *out) {
    int i = get_global_id(0);
    for (int half_ = 0; half_ < 2; half_++) {
        int counts[4];
        if (!BUG || half_ == 0)
            for (int k = 0; k < 4; k++) counts[k] = 0;
        for (int k = 0; k < 4; k++) counts[in[8 * i + 4 * half_ + k]]++;
        out[2 * i + half_] = counts[in[i]]; //~ uninitialized x8 "`out[1]`" "`counts[0]`" "private memory"
    }
}
