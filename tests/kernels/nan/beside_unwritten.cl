// A NaN is copied out as half of a wider word, whose other half was never written.
//@ checks: all
//@ buffer in: float[4] = i - BUG
//@ buffer out: long[16]
//@ launch: pairs(in, out) global=4
kernel void pairs(global const float *in, global long *out) {
    union { float parts[8]; long words[4]; } both;
    for (int k = 0; k < 4; k++) both.parts[2 * k] = log(in[get_global_id(0)]); //~ nan x4 "`log(-1.0)`"
    for (int k = 0; k < 4; k++) out[4 * get_global_id(0) + k] = both.words[k];
}
