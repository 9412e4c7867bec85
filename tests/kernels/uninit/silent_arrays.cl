// Arrays that are copied, filled and partly initialised, and that unrolling could turn into values.
//@ buffer junk: int[64]
//@ buffer out: int[16]
//@ launch: arrays(junk, out) global=16
//@ expect out = 2 * i + 12
typedef struct { int items[4]; } Four;

kernel void arrays(global Four *junk, global int *out) {
    int i = get_global_id(0), listed[4] = {1, 2, 3}, zeros[16] = {0}, sum = 0;
    Four some = junk[i], fresh, other;
    for (int k = 0; k < 2; k++) some.items[k] = fresh.items[k] = i;
    other = fresh;
    for (int k = 0; k < 4; k++) other.items[k] += 3;
    for (int k = 0; k < 4; k++) sum += listed[k] + zeros[4 * k];
    for (int k = 0; k < 2; k++) sum += other.items[k] + some.items[k] - i;
    junk[i] = some;
    out[i] = sum;
}
