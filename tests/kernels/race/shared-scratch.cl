// Scratch space that every work-item takes for its own.
//@ buffer out: int[64]
//@ launch: square(out) global=64 local=32
//@ expect out = i * i
kernel void square(global int *out) {
#if BUG
    local int scratch[1];
#else
    int scratch[1];
#endif
    int g = get_global_id(0);
    scratch[0] = g; //~ race "give each work-item its own element"
    out[g] = scratch[0] * g; //~ race "is read while another work-item writes it"
}
