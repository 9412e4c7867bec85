// An inclusive bound makes each work-item write its neighbour's first element.
//@ buffer out: int[65] = 0
//@ launch: fill(out, 8) global=8 local=1
//@ expect out = i < 64 ? i / 8 + 1 : 0
kernel void fill(global int *out, int each) {
    int g = get_global_id(0);
    for (int k = 0; k < each + BUG; k++)
        out[g * each + k] = g + 1; //~ race x7 "`out[8]`" "group 0 and group 1"
}
