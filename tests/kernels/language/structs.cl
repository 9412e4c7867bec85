// Structs in buffers, by value, as results, nested and padded.
//@ buffer items: int[128] = i, i, 0, 5, ...
//@ buffer by_value: int[4] = 2, 100, 1000, 0
//@ launch: structs(items, by_value) global=32 local=8
//@ expect items = (i + 2) & 255, i + 100 + i / 4, 1000, 5, ...
typedef struct { int x, y; } Point;
typedef struct { uchar tag; Point at; short weight; } Item;

Item moved(Item item, Item by) {
    item.tag += by.tag;
    item.at.x += by.at.x;
    item.at.y += by.at.y;
    return item;
}

kernel void structs(global Item *items, Item by) {
    int i = get_global_id(0);
    // Each work-item has its own copy of the argument.
    by.at.x += i;
    Item item = moved(items[i], by);
    items[i].tag = item.tag;
    items[i].at = item.at;
    items[i].weight = item.weight;
}
