// A tile must be complete before it is used (1), and used before the next is loaded (2).
//@ buffer a: float[256] read_only = i / 16
//@ buffer b: float[256] read_only = i % 16
//@ buffer c: float[256]
//@ launch: product(a, b, c, 16) global=16,16 local=8,8
//@ expect c = 16 * (i / 16) * (i % 16)
kernel void product(global const float *a, global const float *b, global float *c, int n) {
    local float left[8][8], right[8][8];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int tile = 0; tile < n; tile += 8) {
        left[y][x] = a[row * n + tile + x]; //~[2] race "`left[0]` is written"
        right[y][x] = b[(tile + y) * n + column]; //~[2] race "`right[0]` is written"
        if (BUG != 1)
            barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 8; k++)
            sum += left[y][k] * right[k][x]; //~[1] race "`left[0]` is read" "work-item (1, 0)"
        //~[1]^ race "`right[0]` is read" "work-item (0, 1)"
        if (BUG != 2)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
