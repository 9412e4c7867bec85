// A collective waits for all, but orders no memory, and has no flags to add.
//@ options: -cl-std=CL3.0
//@ buffer x: int[64] = i
//@ launch: reverse(x) global=64 local=64
//@ expect x = 63 - i + 2016
kernel void reverse(global int *x) {
    local int row[64];
    int l = get_local_id(0);
    row[l] = x[l];
    int sum = work_group_reduce_add(l);
    if (!BUG)
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
    x[l] = row[63 - l] + sum; //~ race "no barrier(CLK_LOCAL_MEM_FENCE) lies between"
}
