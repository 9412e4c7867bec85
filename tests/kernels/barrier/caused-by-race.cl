// The loop's flag is reset before all have read it, so they disagree on whether to go on.
//@ buffer x: int[64] = i
//@ launch: settle(x) global=64 local=64
//@ expect x = 0
kernel void settle(global int *x) {
    local int busy;
    int l = get_local_id(0), value = x[l];
    if (l == 0)
        busy = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (true) {
        int again = 0;
        if (l == 0) {
            again = busy;
            if (BUG)
                busy = 0; //~ related "earlier write"
        }
        if (l != 0)
            again = busy; //~ race "`busy` is read"
        if (!again)
            break;
        barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence "work-item 1 ended"
        if (l == 0)
            busy = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((value /= 2) > 0)
            atomic_or(&busy, 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    x[l] = value;
}
