// Every work-item function, in three dimensions with an offset.
//@ buffer global_ids: int[144]
//@ buffer places: int[144]
//@ buffer sizes: int[7]
//@ launch: ids(global_ids, places, sizes) global=6,4,6 local=3,2,2 offset=10,20,30
//@ expect global_ids = 10 + i % 6 + 100 * (20 + i / 6 % 4) + 10000 * (30 + i / 24)
//@ expect places = i % 3 + 10 * (i / 6 % 2) + 100 * (i / 24 % 2) + 1000 * (i % 6 / 3) + 10000 * (i / 12 % 2) + 100000 * (i / 48)
//@ expect sizes = 3, 646, 223, 322, 1, 1, 0
#define DIGITS(f, base) (f(0) + base * f(1) + base * base * f(2))
#define FROM_ZERO(d) (get_global_id(d) - get_global_offset(d))
kernel void ids(global int *global_ids, global int *places, global int *sizes) {
    int i = FROM_ZERO(0) + 6 * FROM_ZERO(1) + 24 * FROM_ZERO(2);
    global_ids[i] = DIGITS(get_global_id, 100);
    places[i] = DIGITS(get_local_id, 10) + 1000 * DIGITS(get_group_id, 10);
    if (i == 77) {
        sizes[0] = get_work_dim();
        sizes[1] = DIGITS(get_global_size, 10);
        sizes[2] = DIGITS(get_local_size, 10);
        sizes[3] = DIGITS(get_num_groups, 10);
        sizes[4] = get_global_size(3);
        sizes[5] = get_local_size(i);
        sizes[6] = get_global_id(i);
    }
}
