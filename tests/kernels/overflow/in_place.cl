// The launch overwrites the numbers that its indices came from.
//@ checks: memory
//@ buffer data: int[8] = 1 << 20
//@ buffer table: int[8] = 5
//@ launch: look_up(data, table) global=8
//@ expect data = 5
kernel void look_up(global int *data, global const int *table) {
    int i = get_global_id(0), x = data[i];
    data[i] = table[BUG ? x * 3072 / (1 << 30) : (long)x * 3072 / (1 << 30)]; //~ out-of-bounds "`1048576 * 3072`"
}
