//@ buffer in: double[100] = i + 1e-10
//@ buffer out: double[100]
//@ buffer narrow: float[100]
//@ buffer whole: long[100]
//@ launch: doubles(in, out, narrow, whole, 0.1) global=100 local=25
//@ expect out = (i + 1e-10) / 3 - 0.1
//@ expect narrow = i + 1e-10
//@ expect whole = i * 1099511627776 + 109
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void doubles(global const double *in, global double *out, global float *narrow, global long *whole, double d) {
    int i = get_global_id(0);
    out[i] = in[i] / 3 - d;
    narrow[i] = in[i];
    whole[i] = in[i] * 0x1p40;
}
