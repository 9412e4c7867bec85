// The right halo is not loaded. The stencil reads the tile three times, and there is one finding.
//@ buffer in: float[66] = i
//@ buffer out: float[64]
//@ launch: blur(in, out) global=64 local=16
//@ expect out = 3 * i + 3
kernel void blur(global const float *in, global float *out) {
    local float tile[18];
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = in[i];
    if (l < 2 - BUG) tile[16 + l] = in[i + 16];
    barrier(CLK_LOCAL_MEM_FENCE);
    float left = tile[l], middle = tile[l + 1];
    float right = tile[l + 2]; //~ related "`tile[17]` is read here"
    out[i] = left + middle + right; //~ uninitialized x4 "`out[15]`" "`tile[17]`" "work-item 15"
}
