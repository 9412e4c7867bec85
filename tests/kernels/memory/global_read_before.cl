// A stencil that forgets its left edge.
//@ buffer in: float[64] = i
//@ buffer out: float[64]
//@ launch: difference(in, out) global=64 local=16
//@ expect out = i > 0
kernel void difference(global const float *in, global float *out) {
    int i = get_global_id(0);
    float left = i > 0 || BUG ? in[i - 1] : 0; //~ out-of-bounds x1 "in[-1]"
    out[i] = in[i] - left;
}
