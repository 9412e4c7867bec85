// Unions and packed structs reinterpret bytes, least significant first.
//@ buffer wire: uchar[10] = 1, 0x78, 0x56, 0x34, 0x12, 2, 1, 0, 0, 0x80
//@ buffer out: uint[6]
//@ launch: unions(wire, out) global=2
//@ expect out = 0x12345678, 0x3f800000, 0x12005678, 0x80000001, 0x40000000, 0x80000001
typedef struct __attribute__((packed)) { uchar tag; uint value; } Wire;
typedef union { float f; uint u; uchar b[4]; } Word;
kernel void unions(global const Wire *wire, global uint *out) {
    int i = get_global_id(0);
    Word word;
    out[3 * i] = wire[i].value;
    word.f = wire[i].tag;
    out[3 * i + 1] = word.u;
    word.u = wire[i].value;
    word.b[2 - i] = 0;
    out[3 * i + 2] = word.u;
}
