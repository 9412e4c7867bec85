// A constant table that is written through a cast.
//@ buffer out: int[2]
//@ launch: patch(out) global=2
//@ expect out = 1, 2
constant int table[2] = {1, 2};
kernel void patch(global int *out) {
    int i = get_global_id(0);
    out[i] = table[i];
    if (BUG) *(global int *)(ulong)&table[i] = 0; //~ access-mode x2 "table["
}
