// A sub-buffer ends where it ends, though its parent goes on.
//@ buffer whole: int[96] = 0
//@ buffer middle: whole[32..64]
//@ launch: fill(middle, BUG == 1 ? 1 : BUG == 2 ? -1 : 0) global=32
//@ expect whole = i / 32 == 1
kernel void fill(global int *part, int shift) {
    part[(int)get_global_id(0) + shift] = 1; //~[1] out-of-bounds x1 "part[32]" //~[2] out-of-bounds x1 "part[-1]"
}
