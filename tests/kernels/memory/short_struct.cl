// The buffer ends before the struct's last member.
//@ buffer pair: int[BUG ? 1 : 2]
//@ launch: fill(pair) global=1
//@ expect pair = 1, 2
typedef struct { int first, second; } Pair;
kernel void fill(global Pair *pair) {
    pair->first = 1;
    pair->second = 2; //~ out-of-bounds "4 bytes are written at `pair[0]`, but `pair` has 4 bytes"
}
