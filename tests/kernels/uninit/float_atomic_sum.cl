// A compare-and-exchange loop adds to a total that was never cleared.
//@[0] buffer total: float[1] = 0
//@[1] buffer total: float[1]
//@ launch: add(total) global=32 local=8
//@ expect total = 32
kernel void add(volatile global int *total) {
    int seen = atomic_or(total, 0), expected; //~ uninitialized "`total[0]`"
    do {
        expected = seen;
        seen = atomic_cmpxchg(total, expected, as_int(as_float(expected) + 1));
    } while (seen != expected);
}
