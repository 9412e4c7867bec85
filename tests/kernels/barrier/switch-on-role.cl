// Work-items have roles, and one role's case lacks the barrier.
//@ buffer out: int[96]
//@ launch: roles(out) global=96 local=96
//@ expect out = 10 * (i / 32 + 1)
kernel void roles(global int *out) {
    int l = get_local_id(0), value;
    switch (l / 32) {
    case 0:
        value = 10;
        break;
    case 1:
        value = 20;
        break;
    default:
        out[l] = value = 30;
        if (BUG)
            return;
    }
    barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence "work-item 64 ended"
    out[l] = value;
}
