// A sum that does not start at zero.
//@ buffer in: float[256] = 1
//@ buffer out: float[32]
//@ launch: rows(in, out, 8) global=32 local=16
//@ expect out = 8
kernel void rows(global const float *in, global float *out, int n) {
    int row = get_global_id(0);
    float sum; //~ related "`sum` is declared here"
    if (!BUG) sum = 0;
    for (int k = 0; k < n; k++) sum += in[row * n + k];
    out[row] = sum; //~ uninitialized x32 "`out[0]` is computed from `sum`" "work-item 0"
}
