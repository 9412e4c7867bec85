// A group of 40 has a sub-group of 32 and one of 8.
//@ buffer a: int[80]
//@ buffer b: int[80]
//@ buffer c: int[80]

//@ launch: places(a, b, c) global=80 local=40
//@ expect a = i % 40 / 32 * 100 + i % 40 % 32
//@ expect b = i % 40 < 32 ? 32 : 8
//@ expect c = 232
kernel void places(global int *a, global int *b, global int *c) {
    int i = get_global_id(0);
    a[i] = get_sub_group_id() * 100 + get_sub_group_local_id();
    b[i] = get_sub_group_size();
    c[i] = get_num_sub_groups() * 100 + get_max_sub_group_size();
}

//@ launch: combine(a, b, c) global=80 local=40
//@ expect a = i % 40 < 32 ? 3200 + i % 40 : 800 + i % 40 - 32
//@ expect b = i % 40 % 32 ? -1 : 127
//@ expect c = i % 40 < 32 ? 1 : 2
kernel void combine(global int *a, global int *b, global int *c) {
    int i = get_global_id(0), l = get_local_id(0);
    a[i] = sub_group_reduce_add(100) + sub_group_scan_exclusive_add(1.0);
    b[i] = sub_group_scan_exclusive_min((char)-1);
    c[i] = !!sub_group_any(l == 7) + 2 * !!sub_group_all(l & 32);
}

//@ launch: exchange(a, b, c) global=80 local=40
//@ expect a = i - i % 40 % 32 + 3 + 1000 * (i ^ 1)
//@ expect b = (i % 40 % 32 < 2 ? i : i - 2) + 1000 * (i % 40 == 31 || i % 40 == 39 ? i : i + 1)
//@ expect c = i ^ 7
kernel void exchange(global int *a, global int *b, global int *c) {
    local int tile[40];
    int i = get_global_id(0), l = get_local_id(0);
    a[i] = sub_group_broadcast((int2)(0, i), 3).y + 1000 * sub_group_shuffle_xor(i, 1);
    b[i] = sub_group_shuffle_up(i, 2) + 1000 * sub_group_shuffle_down(i, 1);
    tile[l] = sub_group_shuffle(i, get_sub_group_local_id() ^ 4);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    c[i] = tile[l ^ 3];
}
