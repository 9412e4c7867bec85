// A `switch` without a default leaves the weight unset.
//@ buffer kinds: int[16] = i % 3
//@ buffer out: float[16] = 2
//@ launch: weigh(kinds, out) global=16
//@ expect out = i % 3 == 2 ? 0 : 2 + 2 * (i % 3)
kernel void weigh(global const int *kinds, global float *out) {
    float weight;
    switch (kinds[get_global_id(0)]) {
    case 0: weight = 1; break;
    case 1: weight = 2; break;
#if !BUG
    default: weight = 0;
#endif
    }
    out[get_global_id(0)] *= weight; //~ uninitialized x5 "`out[2]`" "`weight`"
}
