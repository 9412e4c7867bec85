// One work-item fetches a factor for all.
//@ buffer factors: int[2] read_only = 3, 5
//@ buffer x: int[128] = i
//@ launch: scale(factors, x) global=128 local=64
//@ expect x = i * (i < 64 ? 3 : 5)
kernel void scale(global const int *factors, global int *x) {
    local int factor;
    if (get_local_id(0) == 0)
        factor = factors[get_group_id(0)];
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] *= factor; //~ race x126 "`factor` is read" "written by work-item 0"
}
