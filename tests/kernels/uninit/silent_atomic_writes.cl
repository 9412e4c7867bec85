// Atomics that write a cell without depending on what it held.
//@ buffer cells: uint[32]
//@ buffer bits: uint[1]
//@ buffer out: uint[32]
//@ launch: write(cells, bits) global=32
//@ launch: use(cells, bits, out) global=32
//@ expect out = i + 1 + i % 2
kernel void write(global uint *cells, global uint *bits) {
    uint i = get_global_id(0);
    atomic_xchg(&cells[i], i);
    atomic_inc(&cells[i]);
    if (i % 2) atomic_or(bits, 1u << i);
    else atomic_and(bits, ~(1u << i));
}

kernel void use(global const uint *cells, global const uint *bits, global uint *out) {
    uint i = get_global_id(0);
    out[i] = cells[i] + (*bits >> i & 1);
}
