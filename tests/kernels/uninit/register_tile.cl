// The loop that clears a tile of accumulators stops short. Unrolling turns the tile into values.
//@ buffer in: float[64] = 1
//@ buffer out: float[128]
//@ launch: outer(in, out, 5) global=8
//@ expect out = 5
kernel void outer(global const float *in, global float *out, int n) {
    float acc[4][4]; //~ related "`acc` is declared here"
    for (int r = 0; r < 4; r++)
        for (int c = 0; c < 4 - BUG; c++) acc[r][c] = 0;
    for (int k = 0; k < n; k++)
        for (int r = 0; r < 4; r++)
            for (int c = 0; c < 4; c++) acc[r][c] += in[4 * k + r] * in[4 * k + c]; //~ related "`acc[3]` is read"
    for (int e = 0; e < 16; e++)
        out[16 * get_global_id(0) + e] = acc[e / 4][e % 4]; //~ uninitialized x32 "`out[3]`" "`acc[3]`"
}
