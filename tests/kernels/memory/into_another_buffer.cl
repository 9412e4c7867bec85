// An index that lands exactly on another buffer is judged against the buffer that it started from.
//@ buffer a: int[16] = 0
//@ buffer b: int[16] = 7
//@ launch: reach(a, b) global=16
//@[*] expect b = 7
kernel void reach(global int *a, global int *b) {
    long distance = BUG ? ((long)b - (long)a) / 4 : 0;
    a[distance + get_global_id(0)] = 1; //~ out-of-bounds x16 "a["
}
