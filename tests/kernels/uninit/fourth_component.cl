// `dot` of two float4 uses the component that nobody set.
//@ buffer in: float[24] = 2
//@ buffer out: float[8]
//@ launch: norms(in, out) global=8
//@ expect out = 12
kernel void norms(global const float *in, global float *out) {
    float4 v;
    v.xyz = vload3(get_global_id(0), in);
    out[get_global_id(0)] = BUG ? dot(v, v) : dot(v.xyz, v.xyz); //~ uninitialized "`v`"
}
