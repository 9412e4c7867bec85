// An index that the compiler could see to be wrong must not be folded away.
//@ buffer out: int[2]
//@ launch: last(out) global=1
//@ expect out = 3, 8
kernel void last(global int *out) {
    int values[3] = {1, 2, 3}, single = 8, *p = &single;
    out[0] = values[2 + (BUG == 1)]; //~[1] out-of-bounds x1 "values[3]"
    out[1] = p[BUG == 2];            //~[2] out-of-bounds x1 "single"
}
