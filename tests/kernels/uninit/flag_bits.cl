// Each bit of a word is followed by itself, through global memory too.
//@ buffer flags: uint[16]
//@ buffer out: int[16] = 0
//@ launch: set(flags) global=16
//@ launch: test(flags, out, 4 << BUG) global=16
//@ expect out = 1 - i % 2
kernel void set(global uint *flags) {
    int i = get_global_id(0);
    if (i % 2) flags[i] |= 4;
    else flags[i] &= ~4u;
    flags[i] ^= 4;
}

kernel void test(global const uint *flags, global int *out, uint mask) {
    if (flags[get_global_id(0)] & mask) out[get_global_id(0)] = 1; //~ uninitialized x16 "`flags[0]`"
}
