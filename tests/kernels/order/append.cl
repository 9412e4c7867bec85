// Appending with a counter gives the same values in another order.
//@ checks: all
//@ buffer count: int[1] = 0
//@ buffer list: int[32]
//@ launch: evens(count, list) global=64 local=16
//@[*] expect list = 2 * i
//@[*] expect count = 32
kernel void evens(global int *count, global int *list) {
    int i = get_global_id(0);
    if (i % 2) return;
    int slot = atomic_inc(count);
    list[BUG ? slot : i / 2] = i; //~ order-dependent x32 "`list`" "in another order" "by up to 62"
}
