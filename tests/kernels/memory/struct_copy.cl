// The host sized the buffer without the struct's padding.
//@ buffer items: char[BUG ? 4 * 13 : 4 * 16] = 1
//@ buffer out: int[4]
//@ launch: copy(items, out) global=4
//@ expect out = 0x01010102
typedef struct { char tag; int values[3]; } Item;
kernel void copy(global const Item *items, global int *out) {
    int i = get_global_id(0);
    Item item = items[i]; //~ out-of-bounds "items[3]" "has 52 bytes" "padding"
    out[i] = item.tag + item.values[i % 3];
}
