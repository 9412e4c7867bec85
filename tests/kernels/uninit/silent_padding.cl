// Structs with padding go by value through calls, unions and each kind of memory.
//@ buffer pairs: long[32]
//@ buffer sorted: long[32]
//@ buffer out: long[16]
//@ launch: make(pairs) global=16
//@ launch: reverse(pairs, sorted) global=16 local=16
//@ launch: use(sorted, out) global=16
//@ expect out = 15 - i + 1
typedef struct {
    char tag;
    union { int small; long large; } value;
} Pair;

Pair small(int value) {
    Pair pair;
    pair.tag = 1;
    pair.value.small = value;
    return pair;
}

Pair lesser(Pair a, Pair b) { return a.value.small < b.value.small ? a : b; }

kernel void make(global Pair *pairs) { pairs[get_global_id(0)] = lesser(small(get_global_id(0)), small(99)); }

kernel void reverse(global const Pair *pairs, global Pair *sorted) {
    local Pair tile[16];
    Pair own[3];
    int i = get_global_id(0);
    own[i % 3] = pairs[i];
    tile[15 - i] = own[i % 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    sorted[i] = tile[i];
}

kernel void use(global const Pair *sorted, global long *out) {
    Pair pair = sorted[get_global_id(0)];
    out[get_global_id(0)] = pair.tag + (pair.tag == 1 ? pair.value.small : pair.value.large);
}
