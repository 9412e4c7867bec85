// A checksum that does not start from anything, over data that happens to be all zeros.
//@ buffer in: uint[32] = 0
//@ buffer out: uint[8]
//@ launch: parity(in, out) global=8
//@ expect out = 0
kernel void parity(global const uint *in, global uint *out) {
    uint sum;
    if (!BUG) sum = 0;
    for (int k = 0; k < 4; k++) sum ^= in[4 * get_global_id(0) + k];
    out[get_global_id(0)] = sum; //~ uninitialized x8 "`sum`"
}
