// `volatile` makes no flag, so the data races too.
//@ buffer flag: int[1] = 0
//@ buffer data: int[2] = 0
//@ launch: pass(flag, data) global=2 local=1
//@ expect data = 42, 43
kernel void pass(volatile global int *flag, global int *data) {
    if (get_global_id(0) == 1) {
        data[0] = 42;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        BUG ? *flag = 1 : atomic_xchg(flag, 1); //~ race "`flag[0]` is written while another work-item reads it"
    } else {
        while (!(BUG ? *flag : atomic_or(flag, 0))) {}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        data[1] = data[0] + 1; //~ race "`data[0]`"
    }
}
