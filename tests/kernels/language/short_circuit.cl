// The right side of && and || runs only when it must: here it would be out of bounds.
//@ buffer in: int[10] = i % 2
//@ buffer out: int[64]
//@ launch: guard(in, out) global=64
//@ expect out = i < 10 ? 111 * (i % 2) : 710
kernel void guard(global const int *in, global int *out) {
    int i = get_global_id(0);
    out[i] = (i < 10 && in[i]) + 10 * (i >= 10 || in[i]) + 100 * (i < 10 ? in[i] : 7);
}
