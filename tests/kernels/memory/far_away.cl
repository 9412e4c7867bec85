// Indices that are wildly wrong, among them one that an unsigned subtraction wrapped.
//@ buffer out: int[4] = 0
//@[0] launch: poke(out, 3, 1) global=1
//@[1] launch: poke(out, 0x10000000000, 1) global=1
//@[2] launch: poke(out, -0x100000000000000, 1) global=1
//@[3] launch: poke(out, 3, 0) global=1
//@[4] launch: poke(out, 0x40000000, 1) global=1
//@ expect out = 2, 0, 0, 1
kernel void poke(global int *out, long at, uint n) {
    out[at] = 1;    //~[1,2,4] out-of-bounds x1 "out["
    out[n - 1] = 2; //~[3] out-of-bounds x1 "out[4294967295]"
}
