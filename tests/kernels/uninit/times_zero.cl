// Multiplying by a literal zero does not initialise, in a variable or in an array that becomes values.
//@ buffer out: int[8]
//@ launch: clear(out) global=8
//@ expect out = i
kernel void clear(global int *out) {
    int i = get_global_id(0), single, pair[2];
    if (BUG != 1) single = 1;
    for (int k = 0; k < (BUG == 2 ? 1 : 2); k++) pair[k] = k;
    int total = i + single * 0;
    for (int k = 0; k < 2; k++) total += 0 * pair[k];
    out[i] = total; //~[1] uninitialized "`single`"
    //~[2]^ uninitialized "`pair[1]`"
}
