// A three-component vector takes the room of four; vload3 and vstore3 pack them.
//@ buffer padded: int[32] = i
//@ buffer packed: int[24]
//@ buffer bytes: uchar[8]
//@ launch: pack(padded, packed, bytes) global=8
//@ expect packed = i / 3 * 4 + i % 3 + 16
//@ expect bytes = 4 * i + 1
kernel void pack(global const int3 *padded, global int *packed, global uchar *bytes) {
    int i = get_global_id(0);
    vstore3(padded[i] + (int)sizeof(int3), i, packed);
    bytes[i] = as_uchar16(padded[i].xyzz).s4;
}
