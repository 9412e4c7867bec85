// Tables of scalars, structs and pointers, strings, and a constant argument.
//@ buffer scale: int[2] read_only = 1, -1
//@ buffer out: int[36]
//@ launch: tables(scale, out) global=12
//@ expect out[0..12] = 2, -3, 5, -7, ...
//@ expect out[12..24] = 13, 40, -49, ...
//@ expect out[24..36] = 111, 116, 110, 119, 101, 111, ...
typedef struct { char weight; short2 range; } Entry;
constant int primes[] = {2, 3, 5, 7};
constant Entry entries[3] = {{1, (short2)(10, 2)}, {2, (short2)(20, 0)}, {-1, (short2)(50, 1)}};
constant char one[] = "one", two[] = "two";
constant char *constant names[] = {one, two};

kernel void tables(constant int *scale, global int *out) {
    int i = get_global_id(0);
    out[i] = primes[i % 4] * scale[i % 2];
    Entry entry = entries[i % 3];
    out[12 + i] = entry.weight * entry.range.x + entry.range.y + (i % 3 == 0);
    out[24 + i] = names[i % 2][i / 2 % 3];
}
