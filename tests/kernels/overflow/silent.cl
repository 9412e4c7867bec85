// Wrapping that is meant, or that cancels out.
//@ checks: all
//@ buffer table: int[256] = 1
//@ buffer out: uint[32]
//@ launch: hashes(table, out, -1, 251) global=16 local=16 offset=1
//@ expect out[1..17] = 12
kernel void hashes(global const int *table, global uint *out, int step, uint size) {
    local uint held[17];
    uint i = get_global_id(0), hash = (i + 0x9e3779b9) * 2654435761u, sum = 0;
    ulong wide = (hash + 0xcbf29ce484222325) * 0x100000001b3;
    hash ^= hash << 13;
    held[i] = hash * 31;
    uchar ring = 250 + i;
    sum += table[hash & 255] + table[hash % size] + table[hash >> 24] + table[mul_hi(hash, size)];
    sum += table[wide % size] + table[held[i] % size] + table[abs((int)hash % 100)] + table[ring];
    sum += table[i + step] + table[get_global_id(0) + step] + table[i - 20 + 20 + size * step + size];
    sum += table[(uint)(wide << 32 | i)];
    out[i] = sum;
}
