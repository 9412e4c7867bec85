// In lockstep all write the same sum. That is no harmless write of one value, and gets no note that says so.
//@ buffer total: int[1] = 0
//@ launch: count(total) global=32 local=32
//@ expect total = 32
kernel void count(global int *total) {
#if BUG
    int old = *total; //~ related "earlier read"
    *total = old + 1; //~ race "use an atomic"
#else
    atomic_inc(total);
#endif
}
