// 0 * log(0), which then goes through a reduction in local memory.
//@ checks: all
//@ buffer p: float[16] = i < 4 ? 0.25 : 0
//@ buffer out: float[1]
//@ launch: entropy(p, out) global=16 local=16
//@ expect out = 2
kernel void entropy(global const float *p, global float *out) {
    local float part[16];
    int l = get_local_id(0);
    float term = p[l] * log2(p[l]); //~ nan x1 "`0.0 * -inf`" "made by work-item 4"
    part[l] = BUG || p[l] > 0 ? -term : 0;
    for (int step = 8; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) part[l] += part[l + step];
    }
    if (l == 0) *out = part[0]; //~ related "written to `out[0]` by work-item 0"
}
