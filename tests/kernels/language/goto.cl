// Out of nested loops, and backwards.
//@ buffer out: int[80]
//@ launch: jumps(out) global=80 local=16
//@ expect out = (i < 64 ? 10 * (i / 8) + i % 8 : -1) + 100 * (i % 5)
kernel void jumps(global int *out) {
    int i = get_global_id(0), found = -1, left = i % 5;
    for (int row = 0; row < 8; row++)
        for (int column = 0; column < 8; column++)
            if (8 * row + column == i) {
                found = 10 * row + column;
                goto again;
            }
again:
    if (left-- > 0) {
        found += 100;
        goto again;
    }
    out[i] = found;
}
