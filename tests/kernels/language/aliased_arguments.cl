// One buffer under two parameters, and a sub-buffer of it under a third.
//@ buffer whole: int[64] = 0
//@ buffer upper: whole[32..64]
//@ launch: alias(whole, whole, upper) global=32
//@ expect whole = i < 32 ? 3 : 7
kernel void alias(global int *a, global int *b, global int *upper) {
    int i = get_global_id(0);
    a[i] = 1;
    b[i] += 1;
    a[i] += 1;
    upper[i] = 4;
    a[32 + i] += b[i];
}
