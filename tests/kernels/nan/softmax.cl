// Without the maximum taken off, `exp` overflows.
//@ checks: all
//@ buffer in: float[8] = i < 4 ? 1 : 200
//@ buffer out: float[8]
//@ launch: softmax(in, out) global=2
//@ expect out = 0.25
kernel void softmax(global const float *in, global float *out) {
    int row = 4 * get_global_id(0);
    float most = BUG ? 0 : in[row], powers[4], sum = 0;
    for (int k = 0; k < 4; k++) sum += powers[k] = exp(in[row + k] - most);
    for (int k = 0; k < 4; k++) powers[k] /= sum; //~ nan x4 "`inf / inf`" "`out[4]`"
    for (int k = 0; k < 4; k++) out[row + k] = powers[k];
}
