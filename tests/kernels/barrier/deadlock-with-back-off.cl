// The wait pauses between its polls, for a flag that nobody raises.
//@ buffer flags: int[2] = 0
//@ buffer out: int[1] = 0
//@ launch: wait(flags, out) global=2 local=1
//@ expect out = 1
kernel void wait(global int *flags, global int *out) {
    if (get_global_id(0) == 1) {
        atomic_xchg(&flags[BUG], 1);
        return;
    }
    for (int pause = 1; !atomic_or(flags, 0); pause = min(2 * pause, 64))
        for (int k = 0; k < pause; k++) mem_fence(CLK_GLOBAL_MEM_FENCE); //~ deadlock
    out[0] = 1;
}
