// Bit-fields are written one by one into words that hold nothing, in each kind of memory.
//@ buffer words: uint[16]
//@ buffer out: int[16] = 0
//@ launch: pack(words) global=16 local=16
//@ launch: unpack(words, out) global=16
//@ expect out = i + 5
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
typedef struct {
    uint low : 5, unused : 7;
    int middle : 4;
    uint spare : 16;
} Packed;

kernel void pack(global Packed *words) {
    local Packed shared[16];
    int i = get_global_id(0);
    Packed own;
    own.middle = -3;
    shared[i].low = i;
    shared[i].middle = own.middle + 1;
    shared[i].middle--;
    if (own.middle == shared[i].middle) words[i].low = shared[i].low;
    words[i].middle = shared[i].middle;
}

kernel void unpack(global const Packed *words, global int *out) {
    Packed word = words[get_global_id(0)];
    if (word.middle < 0) out[word.low] = word.low + word.middle + 8;
}
