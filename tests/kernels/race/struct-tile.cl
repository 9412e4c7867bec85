// Structs with padding go through local memory.
//@ buffer items: int[128] = i
//@ launch: reverse(items) global=64 local=64
//@ expect items = i ^ 126
typedef struct { char tag; int value; } Item;

kernel void reverse(global Item *items) {
    local Item tile[64];
    int l = get_local_id(0);
    tile[l] = items[l];
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    items[l] = tile[63 - l]; //~ race x64 "`tile[63]`"
}
