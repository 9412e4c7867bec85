// Each operation on halves rounds to a half.
//@ buffer in: float[4] = 2048, 1, 0.1, 60000
//@ buffer out: float[10]
//@ launch: k(in, out) global=1
//@ expect out = 2048, 2052, 0.0999755859375, inf, 45.25, 2.71875, 2048, 1, 0.333251953125, 2050
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global const float *in, global float *out) {
    half4 v = convert_half4(vload4(0, in));
    half sum = v.x + v.y, twice = v.w * 2.0h;
    out[0] = sum;
    out[1] = fma(v.y, 3.0h, v.x);
    out[2] = v.z;
    out[3] = twice;
    out[4] = sqrt(v.x);
    out[5] = exp(v.y);
    out[6] = length(v.xy);
    out[7] = isinf(twice);
    out[8] = v.y / 3.0h;
    out[9] = nextafter(v.x, v.w);
}
