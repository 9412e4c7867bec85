// A vector of length zero is divided by its length.
//@ checks: all
//@ buffer in: float[16] = i / 2 == 5 ? 0 : 3 + i % 2
//@ buffer out: float[16]
//@ launch: unit(in, out) global=8
//@ expect out = i / 2 == 5 ? 0 : i % 2 ? 0.8 : 0.6 within 1e-6
kernel void unit(global const float2 *in, global float2 *out) {
    float2 v = in[get_global_id(0)];
    float size = length(v);
    float2 unit = v / (BUG ? size : fmax(size, 1e-20f)); //~ nan x1 "`0.0 / 0.0`" "`out[5]`" "made by work-item 5"
    out[get_global_id(0)] = unit * 1.0f; //~ related "written to `out[5]`"
}
