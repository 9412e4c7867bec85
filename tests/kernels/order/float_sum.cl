// A sum of floats by atomics rounds differently in each order. A sum in fixed point does not.
//@ checks: all
//@ buffer in: float[64] = i == 0 ? 16777216 : 1
//@ buffer total: float[1] = 0
//@ buffer fixed: int[1] = 0
//@ launch: sum(in, total, fixed) global=64 local=8
//@ expect fixed = 16777216 + 63
//@[1] expect total = 16777216
kernel void sum(global const float *in, global float *total, global int *fixed) {
    float value = in[get_global_id(0)];
#if BUG
    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((global int *)total, expected, as_int(as_float(expected) + value));
        //~^ order-dependent x1 "`total`" "order of float atomics" "by up to 6.40e1" "16777216.0 here"
    } while (seen != expected);
#else
    atomic_add(fixed, (int)value);
#endif
}
