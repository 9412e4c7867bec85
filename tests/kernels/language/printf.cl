//@ launch: formats(-42, 2.5) global=1
//@ prints: "-42 4294967254 ffffffd6 [  -42] [-42  ] [-0042] -42000000000 100%\n"
//@ prints: "2.500000 2.50 2.500e+00 2.5 text A\n"
//@ prints: "1,2,3,-42 2.5,0.5\n"
//@ launch: order() global=6 local=2
//@ prints: "0 1 2 3 4 5 "
kernel void formats(int n, float x) {
    printf("%d %u %x [%5d] [%-5d] [%05d] %ld 100%%\n", n, n, n, n, n, n, n * 1000000000l);
    printf("%f %.2f %.3e %g %s %c\n", x, x, x, x, "text", 'A');
    printf("%v4hld %.1v2hlf\n", (int4)(1, 2, 3, n), (float2)(x, 0.5f));
}

kernel void order() { printf("%d ", (int)get_global_id(0)); }
