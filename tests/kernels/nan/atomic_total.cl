// The NaN leaves as an integer, in a compare-and-exchange.
//@ checks: all
//@ buffer counts: float[8] = i != 6
//@ buffer total: float[1] = 0
//@ launch: means(counts, total) global=8
//@ expect total = 7
kernel void means(global const float *counts, global int *total) {
    float count = counts[get_global_id(0)];
    float mean = BUG || count > 0 ? count / count : 0; //~ nan "`0.0 / 0.0`" "`total[0]`"
    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(total, expected, as_int(as_float(expected) + mean));
    } while (seen != expected);
}
