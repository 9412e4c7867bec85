// A computed index into a private vector is checked as an array's is.
//@ buffer out: int[4]
//@ launch: pick(out) global=4
//@[0] expect out = i + 5
kernel void pick(global int *out) {
    int4 lanes = (int4)(5, 6, 7, 8);
    int i = get_global_id(0);
    out[i] = lanes[i + BUG]; //~ out-of-bounds x1 "lanes"
}
