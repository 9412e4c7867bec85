// Accumulating reads a CL_MEM_WRITE_ONLY buffer. Storing one component of a vector does not.
//@ buffer out: int[32] write_only = 0
//@ launch: accumulate(out) global=16
//@ expect out = 0, 3, ...
kernel void accumulate(global int2 *out) {
#if BUG
    out[get_global_id(0)] += 3; //~ access-mode x16 "out["
#else
    out[get_global_id(0)].y = 3;
#endif
}
