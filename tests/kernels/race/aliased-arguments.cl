// A stencil is launched in place. For a kernel that keeps to its own element that is fine.
//@ buffer a: int[65] = i
//@ buffer b: int[65] = 0
//@ launch: twice(a, a) global=64 local=16
//@[0] launch: pairs(a, b) global=64 local=64
//@[1] launch: pairs(a, a) global=64 local=64
//@ expect b[0..63] = 4 * i + 2
kernel void twice(global const int *in, global int *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

kernel void pairs(global const int *in, global int *out) {
    int g = get_global_id(0);
    out[g] = in[g] + in[g + 1]; //~ race x63 "`out[1]`" "`in` and `out` are the same memory"
}
