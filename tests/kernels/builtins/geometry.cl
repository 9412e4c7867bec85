// The squares of the second and third vectors are out of range; their lengths are not.
//@ buffer p: float[24] = 3, 4, 0, 12, 3e30, -4e30, 0, 0, 3e-30, 4e-30, 0, 0, 0, -0.0, 0, 0, -inf, 5, 0, 0, inf, nan, 0, 0
//@ buffer scale: float[6] = 1, 1e-30, 1e30, 1, 1, 1
//@ buffer lengths: float[6]
//@ buffer units: float[24]
//@ launch: singles(p, scale, lengths, units) global=6
//@ expect lengths = 13, 5, 5, 0, inf, nan within 2e-7
//@ expect units[0..12] = 3 / 13.0, 4 / 13.0, 0, 12 / 13.0, 0.6, -0.8, 0, 0, 0.6, 0.8, 0, 0 within 2e-7
//@ expect units[12..24] = 0, -0.0, 0, 0, -1, 0, 0, 0, nan, nan, nan, nan
kernel void singles(global float4 *p, global float *scale, global float *lengths, global float4 *units) {
    int i = get_global_id(0);
    lengths[i] = length(p[i]) * scale[i];
    units[i] = normalize(p[i]);
}

//@ buffer q: double[6] = 3, 4, 3e300, 4e300, 3e-300, 4e-300
//@ buffer ratios: double[12]
//@ launch: doubles(q, ratios) global=3
//@ expect ratios = 1.25, 2.5, 0.6, 0.8, ... within 1e-15
kernel void doubles(global double2 *q, global double4 *out) {
    double2 v = q[get_global_id(0)];
    out[get_global_id(0)] = (double4)(length(v) / v.y, distance(v, -v) / v.y, normalize(v));
}

// The small component must keep its digits beside the large one.
//@ buffer lopsided: double[2] = -1e175, 7e-133
//@ launch: direction(lopsided) global=1
//@ expect lopsided = -1, 7 within 1e-15
kernel void direction(global double2 *v) { *v = normalize(*v) * (double2)(1, 1e308); }

//@ buffer products: float[16]
//@ launch: multiply(products, {1, 2, 3, 4}, {5, 7, 11, 13}) global=1
//@ expect products = 1, 4, -3, 0, -1, -4, 3, 104, 5, 5, 0.6, 0.8, 0, 0, 2, 1 within 2e-7
kernel void multiply(global float16 *out, float4 a, float4 b) {
    *out = (float16)(cross(a, b), cross(b.xyz, a.xyz), dot(a, b), fast_length(a.zw), fast_distance(a.zw, 2 * a.zw),
                     fast_normalize(a.zw), fast_normalize(a.xy - a.xy), length(-a.y), normalize(a.w));
}
