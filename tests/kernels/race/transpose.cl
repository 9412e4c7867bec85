// Through a padded tile: without the barrier (1), or with a fence in its place (2).
//@ buffer in: int[256] read_only = i
//@ buffer out: int[256]
//@ launch: transpose(in, out, 16) global=16,16 local=8,8
//@ expect out = i % 16 * 16 + i / 16
kernel void transpose(global const int *in, global int *out, int n) {
    local int tile[8][9];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * n + get_global_id(0)];
    if (BUG == 0)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (BUG == 2)
        mem_fence(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 8 + y) * n + get_group_id(1) * 8 + x] = tile[x][y]; //~ race x224 "`tile[9]`"
}
