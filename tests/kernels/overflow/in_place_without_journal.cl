// With `memory` alone a later launch keeps no journal, and is explained from what it left. If that cannot
// be done, the next one keeps its input.
//@ checks: memory
//@ buffer small: int[8] = 1
//@ buffer lost: int[8] = 1 << 20
//@ buffer kept: int[8] = 1 << 20
//@ buffer table: int[8] = 5
//@ launch: look_up(small, table, table, 0) global=8
//@ launch: look_up(lost, table, table, 0) global=8
//@ launch: look_up(kept, table, table, 1) global=8
//@ expect kept = 5
kernel void look_up(global int *data, global const int *one, global const int *other, int uses_other) {
    int i = get_global_id(0), x = data[i];
    long at = BUG ? x * 3072 / (1 << 30) : (long)x * 3072 / (1 << 30);
    if (uses_other) data[i] = other[at]; //~ out-of-bounds "`1048576 * 3072`"
    else data[i] = one[at]; //~ out-of-bounds
}
