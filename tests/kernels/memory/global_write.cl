// The global size is rounded up, and the guard is off by one. The other work-items still do their work.
//@ buffer out: int[100]
//@ launch: fill(out, 100) global=128 local=32
//@[*] expect out = i
kernel void fill(global int *out, int n) {
    int i = get_global_id(0);
    if (i < n + BUG) out[i] = i; //~ out-of-bounds x1 "out[100]" "work-item 100"
}
