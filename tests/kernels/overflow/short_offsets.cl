// Offsets are kept in 16 bits, in local memory.
//@ checks: all
//@ buffer in: uchar[80000] = i / 10000
//@ buffer out: int[8]
//@ launch: rows(in, out, 10000) global=8 local=8
//@ expect out = 7 - i
#if BUG
typedef ushort Offset;
#else
typedef uint Offset;
#endif

kernel void rows(global const uchar *in, global int *out, int pitch) {
    local Offset starts[8];
    int l = get_local_id(0);
    starts[l] = l * pitch; //~ overflow x1 "wraps in 16 bits"
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = in[starts[7 - l]];
}
