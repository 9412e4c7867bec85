// A table and a constant argument, each read one past its end.
//@ buffer weights: int[3] read_only = 1, 2, 1
//@ buffer out: int[8]
//@ launch: filter(weights, out) global=8
//@ expect out = 4 << i % 4
constant int powers[4] = {1, 2, 4, 8};
constant int next_table[4] = {16, 32, 64, 128};
kernel void filter(constant int *weights, global int *out) {
    int i = get_global_id(0), sum = next_table[i % 4] & 15;
    for (int k = 0; k < 3 + (BUG == 1); k++) sum += weights[k]; //~[1] out-of-bounds x8 "weights[3]"
    out[i] = sum * powers[i % (4 + (BUG == 2))];                //~[2] out-of-bounds x1 "powers[4]"
}
