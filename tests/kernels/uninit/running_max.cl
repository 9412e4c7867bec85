// An `if` is a decision even if it only assigns. The store after it adds no second finding.
//@ buffer in: float[64] = i
//@ buffer out: float[8]
//@ launch: maxima(in, out) global=8
//@ expect out = 8 * i + 8
kernel void maxima(global const float *in, global float *out) {
    float most;
    if (!BUG) most = -INFINITY;
    for (int k = 0; k < 8; k++) {
        float value = in[8 * get_global_id(0) + k];
        if (value > most) most = value; //~ uninitialized "a branch depends on `most`"
    }
    out[get_global_id(0)] = most + 1;
}
