// Private arrays under indices that differ between work-items, with and without initialisers.
//@ buffer out: int[96]
//@ launch: arrays(out) global=96 local=48
//@ expect out = i * (i % 12) + (i % 4 == 0 ? 3 : i % 4 == 1 ? 1 : 0) + (i % 2 ? 0 : 1000)
kernel void arrays(global int *out) {
    int i = get_global_id(0), grid[3][4], partly[4] = {3, 1}, zeros[40] = {0};
    for (int k = 0; k < 12; k++) grid[k / 4][k % 4] = i * k;
    zeros[i % 40] = 1000;
    int *row = grid[i % 12 / 4];
    out[i] = row[i % 4] + partly[i % 4] + zeros[i % 40 & ~1];
}
