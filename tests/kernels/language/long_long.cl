// `long long` has 128 bits in OpenCL C, so one literal makes a whole expression that wide.
//@ buffer high: long[16]
//@ buffer rest: long[16]
//@ launch: wide(high, rest) global=16
//@ expect high = i
//@ expect rest = 2 * i % 7
kernel void wide(global long *high, global long *rest) {
    ulong i = get_global_id(0);
    high[i] = (i * 0xffffffffffffffffULL + i) >> 64;
    rest[i] = i * (1ULL << 64) % 7;
}
