// NaNs that came with the input, that are meant, or that go nowhere.
//@ checks: all
//@ buffer in: float[8] = i % 2 ? nan : -1
//@ buffer out: float[40]
//@ launch: quiet(in, out) global=8 local=8
//@ expect out[0..8] = i % 2 ? nan : -1
//@ expect out[8..16] = nan
//@ expect out[16..40] = 0
//@ prints: "once\n"
kernel void quiet(global const float *in, global float *out) {
    local float tile[8];
    int i = get_global_id(0);
    float root = sqrt(in[i]);
    out[i] = 2 * in[i] + 1;
    out[8 + i] = NAN;
    out[16 + i] = isnan(root) ? 0 : root;
    out[24 + i] = fmax(root, 0);
    tile[i] = root;
    tile[i] = 0;
    out[32 + i] = tile[i];
    if (i == 0) printf("once\n");
}
