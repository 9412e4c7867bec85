// Trip counts that differ from work-item to work-item, with break and continue.
//@ buffer sums: int[300]
//@ buffer steps: int[10]
//@ buffer swapped: int[300]
//@ launch: loops(sums, steps, swapped) global=300 local=100
//@ expect sums = i < 200 ? (i / 2) * (i / 2) : 10000
//@ expect steps = 0, 1, 7, 2, 5, 8, 16, 3, 19, 6
//@ expect swapped = i % 2 ? 12 : 21
kernel void loops(global int *sums, global int *steps, global int *swapped) {
    int i = get_global_id(0), sum = 0;
    for (int k = 0; k < i; k++) {
        if (k % 2 == 0) continue;
        if (k > 200) break;
        sum += k;
    }
    sums[i] = sum;

    int a = 1, b = 2, k = 0;
    do {
        int was = a;
        a = b;
        b = was;
    } while (k++ < i);
    swapped[i] = 10 * a + b;

    if (i >= 10) return;
    int count = 0;
    for (int n = i + 1; n != 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    steps[i] = count;
}
