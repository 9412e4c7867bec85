// Halves of an int are stored apart, and read as a whole.
//@ buffer out: uint[32]
//@ launch: pack(out) global=64 local=64
//@ expect out = 2 * i + (2 * i + 1 << 16)
kernel void pack(global uint *out) {
    local uint words[32];
    int l = get_local_id(0);
    ((local ushort *)words)[l] = l;
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (l % 2 == 0)
        out[l / 2] = words[l / 2]; //~ race x32 "written by work-item 1"
}
