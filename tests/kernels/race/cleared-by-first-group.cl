// The first work-item clears the total in the launch that adds to it. This schedule gives the right sum.
//@ buffer total: int[1] = 0
//@ launch: count(total) global=256 local=64
//@ expect total = 256
kernel void count(global int *total) {
    if (BUG && get_global_id(0) == 0)
        *total = 0; //~ related "earlier write"
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(total); //~ race x192 "atomically written" "another launch"
}
