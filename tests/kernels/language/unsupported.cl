// What cannot be emulated is named at its line, and costs only the kernel that reaches it.
//@ buffer out: int[1] = 0
//@ launch: plain(out) global=1
//@ expect out = 1
//@ launch: with_assembly(out) global=1
kernel void plain(global int *out) { *out = 1; }

kernel void with_assembly(global int *out) {
    __asm__ volatile("nop"); //~ unsupported
}
