// Pointers that are chosen, compared, subtracted, kept in memory, and that leave their object and come back.
//@ buffer a: int[16] = i
//@ buffer b: int[16] = 100 + i
//@ buffer out: int[16]
//@ launch: pointers(a, b, out) global=16
//@ expect out = (i % 2 ? 100 : 0) + i + 1000 * (16 - i) + (i % 2 ? 15 : 115)
kernel void pointers(global int *a, global int *b, global int *out) {
    int i = get_global_id(0), steps = 0;
    global int *both[2] = {a, b};
    global int *from_one = (i % 2 ? b : a) - 1, *end = both[1 - i % 2] + 16;
    for (global int *p = end - 16 + i; p < end; p++) steps++;
    global int *through_integer = (global int *)((ulong)out + 4 * (end - both[1 - i % 2] - 16 + i));
    *through_integer = from_one[i + 1] + 1000 * steps + end[-1];
}
