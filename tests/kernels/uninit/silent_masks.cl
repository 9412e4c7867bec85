// Masks, shifts and comparisons that leave the undefined bits out.
//@ buffer junk: uint[8]
//@ buffer words: uint[8]
//@ buffer out: uint[64] = 0
//@ launch: masks(junk, words, out, 0) global=8
//@ expect out = 1
kernel void masks(global const uint *junk, global uint *words, global uint *all, uint zero) {
    uint i = get_global_id(0), x = junk[i];
    global uint *out = all + 8 * i;
    for (uint at = 0; at < 32; at += 2) words[i] = words[i] & ~(3u << at) | 1u << at;
    out[0] = words[i] == 0x55555555;
    out[1] = (x & zero) + 1;
    out[2] = (x | ~zero) / 0xffffffff;
    if ((x << 8 | 1) != 0 && (x & 7) < 8 && (int)(x >> 1) >= 0) out[3] = 1;
    out[4] = (uchar)((x << 8) + 1);
    out[5] = bitselect(x, 1u, 0xffu) << 24 > 0;
    out[6] = rotate(x << 16, 16u) >> 16 == 0;
    union { uint word; uchar bytes[4]; ushort halves[2]; } parts;
    parts.bytes[2] = 1;
    out[7] = (parts.word >> 16 & 0xff) * (uchar)parts.halves[1];
}
