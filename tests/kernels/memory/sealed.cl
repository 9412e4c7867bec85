// A write to read-only memory of the host's is found and left out.
//@ buffer table: int[8] sealed = i
//@ buffer out: int[8]
//@ launch: consume(table, out) global=8
//@[*] expect table = i
//@[*] expect out = i
kernel void consume(global int *table, global int *out) {
    int i = get_global_id(0);
    out[i] = table[i];
    if (BUG) atomic_xchg(&table[i], -1); //~ access-mode x8 "table["
}
