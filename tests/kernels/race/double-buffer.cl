// With two buffers one barrier a step is enough, but only if they are swapped.
//@ buffer x: int[64] = i
//@ launch: rotate_left(x, 5) global=64 local=64
//@ expect x = (i + 5) % 64
kernel void rotate_left(global int *x, int steps) {
    local int cells[2][64];
    int l = get_local_id(0), value = x[l], side = 0;
    for (int step = 0; step < steps; step++) {
        cells[side][l] = value; //~ race x256 "is written while another work-item reads it"
        barrier(CLK_LOCAL_MEM_FENCE);
        value = cells[side][(l + 1) % 64];
        side ^= !BUG;
    }
    x[l] = value;
}
