// The middle of a binary search, as a sum of two large bounds.
//@ checks: all
//@ buffer window: int[8] = i
//@ buffer out: int[1]
//@ launch: middle(window, out, 2000000000, 2000000006) global=1
//@ expect out = 3
kernel void middle(global const int *window, global int *out, int low, int high) {
    int mid = BUG ? (low + high) / 2 : low + (high - low) / 2; //~ overflow "`2000000000 + 2000000006`"
    *out = window[(long)mid - low]; //~ out-of-bounds "comes from an overflow"
}
