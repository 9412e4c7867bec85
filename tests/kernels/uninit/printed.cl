// What is printed is used. It is printed once, though the launch runs twice to find that out.
//@ buffer in: int[2]
//@ launch: fill(in) global=2-BUG
//@ launch: show(in) global=2
//@[*] prints: "0\n0\n"
kernel void fill(global int *in) { in[get_global_id(0)] = 0; }

kernel void show(global const int *in) {
    printf("%d\n", in[get_global_id(0)] & 2); //~ uninitialized x1 "`printf` prints depends on `in[1]`"
}
