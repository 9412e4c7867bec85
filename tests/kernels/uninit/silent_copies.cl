// Undefined bits are moved about in every way, and the defined ones beside them are used.
//@ buffer junk: float[64]
//@ buffer vectors: float[64]
//@ buffer triples: float[64]
//@ buffer wide: long[16]
//@ buffer out: float[16]
//@ launch: move(junk, vectors, triples, wide) global=16 local=16
//@ launch: use(vectors, triples, out) global=16
//@ expect out = 4 * i
kernel void move(global const float4 *junk, global float4 *vectors, global float3 *triples, global long *wide) {
    local float4 tile[16];
    int i = get_global_id(0);
    float4 part, all = junk[i];
    part.y = i;
    part.w = all.x;
    tile[i] = as_float4(as_uchar16(part.wzyx));
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 turned = shuffle(tile[i], (uint4)(2, 0, 1, i & 3));
    vectors[i] = select(all, turned, (int4)(-1, 0, -1, i));
    triples[i] = (float3)(turned.x);
    wide[i] = i % 2 ? as_int(all.y) : as_short2(all.z).x;
}

kernel void use(global const float4 *vectors, global const float3 *triples, global float *out) {
    int i = get_global_id(0);
    float4 doubled = vectors[i] * 2 + sqrt(vectors[i]) * 0;
    float3 triple = triples[i] + 0;
    out[i] = doubled.x + dot(triple, (float3)(1, 1, 0));
}
