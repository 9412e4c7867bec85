// An overrun of a private array reaches neither the next variable nor another work-item.
//@ buffer out: int[64]
//@ launch: window(out, 4 + BUG) global=64
//@[*] expect out = i + 9
kernel void window(global int *out, int n) {
    int i = get_global_id(0), before[2] = {4, 4}, values[4], after[2] = {5, 5};
    for (int k = 0; k < n; k++) values[k] = i; //~ out-of-bounds x64 "values[4]"
    out[i] = before[i % 2] + values[i % 4] + after[i % 2];
}
