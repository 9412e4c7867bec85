// Each 32-bit atomic, on global memory from many groups, and a histogram through local memory.
//@ buffer cells: int[9] = 0, 0, 0, 0, 0, 0, -1, 0, 0
//@ buffer unsigned_max: uint[1] = 0
//@ launch: combine(cells, unsigned_max) global=1000 local=50
//@ expect cells = 499500, -2000, 1000, -1000, -500, 499, -1048576, 1048575, 1000
//@ expect unsigned_max = 0xffffffff
//@ buffer bins: int[8] = 0
//@ launch: histogram(bins) global=1024 local=64
//@ expect bins = 256, 512, 0, 0, 256, 0, 0, 0
kernel void combine(global int *cells, global uint *unsigned_max) {
    int i = get_global_id(0);
    atomic_add(&cells[0], i);
    atomic_sub(&cells[1], 2);
    atomic_inc(&cells[2]);
    atomic_dec(&cells[3]);
    atomic_min(&cells[4], i - 500);
    atomic_max(&cells[5], i - 500);
    atomic_and(&cells[6], ~(1 << i % 20));
    atomic_or(&cells[7], 1 << i % 20);
    atomic_xor(&cells[8], i + 1);
    atomic_max(unsigned_max, (uint)(i - 500));
}

kernel void histogram(global int *bins) {
    local int own[8];
    int l = get_local_id(0);
    if (l < 8) own[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[l * l % 8]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 8) atomic_add(&bins[l], own[l]);
}
