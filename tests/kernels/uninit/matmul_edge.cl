// Rows and columns past the edge may hold anything, since their sums are never stored. The inner dimension
// may not: a zero on one side does not make up for garbage on the other.
//@ buffer a: float[36] = 1
//@ buffer b: float[36] = 2
//@ buffer c: float[36]
//@ launch: multiply(a, b, c, 6) global=8,8 local=4,4
//@ expect c = 12
kernel void multiply(global const float *a, global const float *b, global float *c, int n) {
    local float as[4][4], bs[2][4][4];
    int x = get_global_id(0), y = get_global_id(1), lx = get_local_id(0), ly = get_local_id(1);
    float sum = 0;
    for (int t = 0; t < 2; t++) {
        if (y < n) as[ly][lx] = 4 * t + lx < n ? a[y * n + 4 * t + lx] : 0;
        if (x < n && 4 * t + ly < n) bs[t][ly][lx] = b[(4 * t + ly) * n + x];
        else if (x < n && !BUG) bs[t][ly][lx] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 4; k++) sum = mad(as[ly][k], bs[t][k][lx], sum);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (x < n && y < n) c[y * n + x] = sum; //~ uninitialized x36 "`bs["
}
