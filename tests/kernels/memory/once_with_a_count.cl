// One finding, however many work-items, iterations and launches repeat it.
//@ buffer out: int[BUG ? 256 : 1024] = 0
//@ launch: rows(out) global=256 local=64
//@ launch: rows(out) global=256 local=64
//@ expect out = i / 256
kernel void rows(global int *out) {
    for (int row = 0; row < 4; row++)
        out[256 * row + get_global_id(0)] = row; //~ out-of-bounds x1536 "out[256]"
}
