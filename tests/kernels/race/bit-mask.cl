// Bits of one byte are not separate.
//@ buffer mask: uint[2] = 0
//@ launch: mark(mask) global=64 local=16
//@ expect mask = 0x55555555
kernel void mark(global uint *mask) {
    int g = get_global_id(0);
    if (g % 2 == 0 && BUG)
        mask[g / 32] |= 1u << g % 32; //~ race "use an atomic"
    else if (g % 2 == 0)
        atomic_or(&mask[g / 32], 1u << g % 32);
}
