// The host gave the size in elements, not in bytes.
//@ buffer out: int[32]
//@ launch: reverse(out, local BUG ? 32 : 4 * 32) global=32 local=32
//@ expect out = 31 - i
kernel void reverse(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = l; //~ out-of-bounds x24 "scratch[8]"
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = scratch[31 - l]; //~ out-of-bounds x24 "scratch[31]"
}
