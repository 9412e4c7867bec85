// It does not reach another sub-group (1), and it has flags too (2).
//@ options: -cl-std=CL3.0
//@ buffer x: int[128] = i
//@ launch: exchange(x) global=128 local=64
//@ expect x = i ^ 16
kernel void exchange(global int *x) {
    local int row[64];
    int l = get_local_id(0), g = get_global_id(0);
    row[l] = x[g];
    sub_group_barrier(BUG == 2 ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE); //~[2] related "lacks CLK_LOCAL_MEM_FENCE"
    x[g] = row[l ^ (BUG == 1 ? 32 : 16)]; //~[1] race x128 "different sub-groups"
    //~[2]^ race x128 "add CLK_LOCAL_MEM_FENCE"
}
