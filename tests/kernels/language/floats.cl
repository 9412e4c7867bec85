// Rounding to single precision, signed zeros, denormals and comparisons with NaN.
//@ buffer in: float[6] = 16777216, 1, 0, 1e-38, nan, -2.75
//@ buffer out: float[7]
//@ buffer truths: int[7]
//@ launch: floats(in, out, truths) global=1
//@ expect out = 16777216, -0.0, inf, nan, 2.5e-39, 1 / 3.0, 16777220
//@ expect truths = 0, 1, 0, 0, 1, -2, 1
kernel void floats(global const float *in, global float *out, global int *truths) {
    float big = in[0], one = in[1], zero = in[2], none = in[4];
    out[0] = big + one;
    out[1] = -zero;
    out[2] = one / zero;
    out[3] = zero / zero;
    out[4] = in[3] * 0.25f;
    out[5] = one / 3;
    out[6] = (int)big + 3;
    truths[0] = none == none;
    truths[1] = none != none;
    truths[2] = none < one;
    truths[3] = none >= one;
    truths[4] = zero == -zero;
    truths[5] = in[5];
    truths[6] = (bool)none;
}
