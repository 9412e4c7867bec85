// The source makes the access, even though nothing uses its value.
//@ buffer in: int[8] = i
//@ buffer out: int[8]
//@ launch: prefetch_next(in, out) global=8
//@[*] expect out = i
kernel void prefetch_next(global const int *in, global int *out) {
    int i = get_global_id(0);
    int next = in[(i + 1) % (8 + BUG)]; //~ out-of-bounds x1 "in[8]"
    out[i] = in[i];
}
