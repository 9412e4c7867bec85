// A flag that is only ever set.
//@ buffer in: int[16] = i
//@ buffer out: int[32] = 0
//@ launch: search(in, out, 16) global=32
//@ expect out = i < 16
kernel void search(global const int *in, global int *out, int n) {
    bool found;
    if (!BUG) found = false;
    for (int k = 0; k < n; k++)
        if (in[k] == get_global_id(0)) found = true;
    if (found) //~ uninitialized x16 "a branch depends on `found`" "work-item 16"
        out[get_global_id(0)] = 1;
}
