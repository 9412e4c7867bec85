// One path through the function returns nothing.
//@ buffer out: int[8]
//@ launch: signs(out) global=8
//@ expect out = i < 4 ? -2 : i > 4 ? 2 : 0
int direction(int x) {
    if (x < 0) return -1;
    if (x > 0) return 1;
#if !BUG
    return 0;
#endif
}

kernel void signs(global int *out) {
    out[get_global_id(0)] = 2 * direction(get_global_id(0) - 4); //~ uninitialized x1 "`out[4]`" "`return`"
}
