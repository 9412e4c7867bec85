// A barrier orders only the memory that it names.
//@ buffer x: int[64] = i
//@ launch: reverse(x) global=64 local=64
//@ expect x = 63 - i
kernel void reverse(global int *x) {
    local int row[64];
    int l = get_local_id(0);
    row[l] = x[l];
    barrier(BUG == 2 ? 0 : BUG ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE); //~ related "lacks CLK_LOCAL_MEM_FENCE"
    x[l] = row[63 - l]; //~ race x64 "add CLK_LOCAL_MEM_FENCE"
}
