// A barrier is taken for one over the whole launch. Whichever group runs first, that is found.
//@[2] seed: 1
//@ buffer x: int[128] = 0
//@ buffer out: int[128]
//@ launch: shift(x, out) global=128 local=32
//@ expect out = i / 32 * 32 + (i + 1) % 32
kernel void shift(global int *x, global int *out) {
    int g = get_global_id(0);
    x[g] = g; //~[1] race x3 "`x[32]` is written" "group 0 and group 1" "no barrier orders different groups"
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[g] = x[BUG ? min(g + 1, 127) : g / 32 * 32 + (g + 1) % 32]; //~[2] race x3 "`x[96]` is read"
}
