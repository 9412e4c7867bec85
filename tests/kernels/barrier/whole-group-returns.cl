// A group may leave as one. In two dimensions, a guard on the row takes only part of it.
//@ buffer out: int[256] = 0
//@ launch: mark(out, 8) global=16,16 local=8,8
//@ expect out = i < 128
kernel void mark(global int *out, int rows) {
    if (get_global_id(1) >= rows - BUG)
        return;
    barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence x2 "work-item (0, 7)" "group (0, 0)"
    out[get_global_id(1) * 16 + get_global_id(0)] = 1;
}
