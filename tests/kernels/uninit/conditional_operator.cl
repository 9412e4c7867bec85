// `?:` on an undefined condition computes an undefined value, which matters only once it is stored.
//@ buffer in: int[20] = i - 10
//@ buffer out: int[32] = 0
//@ launch: rectify(in, out, 20) global=32 local=32
//@ expect out = i > 10 && i < 20 ? 2 * (i - 10) : 0
int twice(int x) { return 2 * x; }

kernel void rectify(global const int *in, global int *out, int n) {
    local int tile[32];
    int l = get_local_id(0);
    if (l < n) tile[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    int rectified = tile[l] > 0 && tile[l] < 100 ? twice(tile[l]) : 0;
    if (l < n + BUG) out[l] = rectified; //~ uninitialized x1 "`out[20]` is computed from `tile[20]`"
}
