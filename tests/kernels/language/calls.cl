// Early returns, results through pointers, and functions that are `inline` or must not be.
//@ buffer out: int[100]
//@ launch: calls(out) global=100 local=50
//@ expect out = (i % 2 == 0 ? 2 : i % 3 == 0 ? 3 : i % 5 == 0 ? 5 : -1) + 10 * (i / 7) + 1000 * (i % 7)
inline int small_factor(int n) {
    for (int d = 2; d < 6; d++)
        if (n % d == 0) return d;
    return -1;
}

__attribute__((noinline)) static void divide(int n, int d, int *quotient, int *rest) {
    *quotient = n / d;
    *rest = n % d;
}

int digits(int n) {
    int quotient, rest;
    divide(n, 7, &quotient, &rest);
    return 10 * quotient + 1000 * rest;
}

kernel void store(global int *out, int value) { out[get_global_id(0)] = value; }

kernel void calls(global int *out) {
    int i = get_global_id(0);
    store(out, small_factor(i) + digits(i));
}
