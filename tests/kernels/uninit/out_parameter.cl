// The function sets its result only on a hit, and the caller does not look.
//@ buffer in: float[16] = i - 4
//@ buffer out: float[16] = 0
//@ launch: trace(in, out) global=16
//@ expect out = i < 4 ? 0 : 3 * (i - 4)
bool hit(float x, float *t) {
    if (x < 0) return false;
    *t = x;
    return true;
}

kernel void trace(global const float *in, global float *out) {
    float t;
    if (hit(in[get_global_id(0)], &t) || BUG) out[get_global_id(0)] = 3 * t; //~ uninitialized x4 "`t`"
}
