// Loads of a word, a pair and a quad in each pattern notice the one word that was never written.
//@ buffer data: int[512]
//@ buffer out: int[64] = 0
//@ launch: fill(data) global=512
//@ launch: words(data, out) global=64 local=32
//@ launch: pairs(data, out) global=64 local=32
//@ launch: quads(data, out) global=64 local=32
//@ launch: scattered(data, out) global=60 local=20
//@ expect out = i < 60 ? 4 : 3
kernel void fill(global int *data) {
    int i = get_global_id(0);
    if (!BUG || i != 63) data[i] = 1;
}
kernel void words(global int *data, global int *out) {
    int i = get_global_id(0);
    if (data[i] > 0) out[i]++; //~ uninitialized
}
kernel void pairs(global int2 *data, global int *out) {
    int i = get_global_id(0);
    int2 pair = data[i];
    if (pair.x + pair.y > 0) out[i]++; //~ uninitialized
}
kernel void quads(global int4 *data, global int *out) {
    int i = get_global_id(0);
    int4 quad = data[2 * i + 1];
    if (quad.x + quad.y + quad.z + quad.w > 0) out[i]++; //~ uninitialized
}
kernel void scattered(global int4 *data, global int *out) {
    int i = get_global_id(0);
    int4 quad = data[i * 7 % 60];
    if (quad.x + quad.y + quad.z + quad.w > 0) out[i]++; //~ uninitialized
}
