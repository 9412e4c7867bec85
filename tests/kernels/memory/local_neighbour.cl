// An overrun of one local array does not reach the next.
//@ buffer out: int[64]
//@ launch: halo(out) global=64 local=32
//@[*] expect out = 5
kernel void halo(global int *out) {
    local int tile[33 - BUG], beside[32];
    int l = get_local_id(0);
    beside[l] = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[l + 1] = l; //~ out-of-bounds x2 "tile[32]"
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = beside[l];
}
