// Bits are only ever set, in a bitmap that was not cleared.
//@[0] buffer seen: uint[2] = 0
//@[1] buffer seen: uint[2]
//@ launch: visit(seen) global=32
//@ expect seen = 0x55555555
kernel void visit(global uint *seen) {
    uint node = 2 * get_global_id(0);
    atomic_or(&seen[node / 32], 1u << node % 32); //~ uninitialized x32 "`seen[0]` is updated atomically"
}
