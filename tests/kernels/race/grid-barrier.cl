// A barrier over all groups, used in a loop. It lacks its first barrier (1) or its last (2), or is used too seldom (3).
//@ buffer arrived: int[1] = 0
//@ buffer x: int[128] = 0
//@ buffer out: int[128]
//@ launch: rotate_left(arrived, x, out) global=128 local=32
//@ expect out = (i + 3 * 33) % 128
void meet(global int *arrived, int *goal) {
    *goal += get_num_groups(0);
    if (BUG != 1)
        barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < *goal) {}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
    if (BUG != 2)
        barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void rotate_left(global int *arrived, global int *x, global int *out) {
    int g = get_global_id(0), value = g, goal = 0;
    for (int step = 0; step < 3; step++) {
        x[g] = value; //~[2] race "is written while another work-item reads it"
        meet(arrived, &goal);
        value = x[(g + 33) % 128]; //~[1,3] race "is read while another work-item writes it"
        if (BUG != 3)
            meet(arrived, &goal);
    }
    out[g] = value;
}
