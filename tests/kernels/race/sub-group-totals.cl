// Each sub-group leaves its total for the first to add up.
//@ options: -cl-std=CL3.0
//@ buffer out: int[2]
//@ launch: total(out) global=256 local=128
//@ expect out = 8128, 24512
kernel void total(global int *out) {
    local int totals[4];
    int sum = sub_group_reduce_add((int)get_global_id(0));
    if (get_sub_group_local_id() == 0)
        totals[get_sub_group_id()] = sum;
    if (BUG)
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    else
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        out[get_group_id(0)] = totals[0] + totals[1] + totals[2] + totals[3]; //~ race x6 "`totals[1]`"
}
