// The product wraps, and the quotient is a wrong index that is still in bounds.
//@ checks: all
//@ buffer in: int[8] = i
//@ buffer out: int[8]
//@ launch: resample(in, out, 1 << 30) global=8
//@ expect out = i
kernel void resample(global const int *in, global int *out, uint scale) {
    uint i = get_global_id(0);
    size_t from = BUG ? i * scale / scale : (size_t)i * scale / scale; //~ overflow x4 "`4 * 1073741824` wraps to 0"
    out[i] = in[from]; //~ related "used by work-item 4"
}
