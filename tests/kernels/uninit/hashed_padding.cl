// A hash over a struct's bytes takes in its padding.
//@ buffer out: uint[4]
//@ launch: hash(out) global=4
//@ expect out = 1 + i
kernel void hash(global uint *out) {
    struct { uchar kind; int id; } key;
    uchar *bytes = (uchar *)&key;
    if (!BUG)
        for (int k = 0; k < sizeof key; k++) bytes[k] = 0;
    key.kind = 1;
    key.id = get_global_id(0);
    uint sum = 0;
    for (int k = 0; k < sizeof key; k++) sum += bytes[k];
    out[get_global_id(0)] = sum; //~ uninitialized x4 "`key`"
}
