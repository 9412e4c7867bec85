// A global id past 2^31 is kept in an `int`.
//@ buffer out: int[8] = 0
//@ launch: mark(out, 1 << 31) global=8 offset=2147483648
//@ expect out = 1
kernel void mark(global int *out, long first) {
#if BUG
    int i = get_global_id(0); //~ related "wraps here"
#else
    long i = get_global_id(0);
#endif
    out[i - first] = 1; //~ out-of-bounds "2147483648 wraps to -2147483648 in 32 bits"
}
