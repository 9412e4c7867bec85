// An unsigned index goes below zero.
//@ checks: all
//@ buffer in: int[16] = i
//@ buffer out: int[16]
//@ launch: shift(in, out) global=16
//@ expect out = i ? i - 1 : 0
kernel void shift(global const int *in, global int *out) {
    uint i = get_global_id(0);
    uint left = i - 1; //~ overflow x1 "`0 - 1` wraps to 4294967295 in 32 bits"
    out[i] = (BUG ? left >= 0 : i > 0) ? in[left] : 0; //~ out-of-bounds "cannot be negative"
}
