// The sum is atomic, and the last work-item reads it plainly. A fence before the addition does not cover it.
//@ buffer cells: int[3] = 0
//@ launch: mean(cells) global=64 local=16
//@ expect cells = 64, 2016, 31
kernel void mean(global int *cells) {
    if (BUG)
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_add(&cells[1], get_global_id(0));
    if (!BUG)
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(&cells[0]) == 63)
        cells[2] = cells[1] / 64; //~ race x1 "`cells[1]` is read"
}
