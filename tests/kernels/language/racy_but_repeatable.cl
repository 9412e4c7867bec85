// Groups overwrite each other's results. Whatever comes out is the same at any thread count.
//@ checks: memory
//@ buffer cells: uint[65] = i
//@ launch: scribble(cells) global=16384 local=32
//@ expect cells[64] = 64
kernel void scribble(global uint *cells) {
    uint i = get_global_id(0);
    for (uint k = 0; k < 8; k++) cells[(i * 7 + k) % 64] = cells[(i + k) % 64] * 31 + i;
}
