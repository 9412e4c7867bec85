// More elements than work-items, gathered with a stride and scattered with another.
//@ buffer in: int[80] read_only = i
//@ buffer out: int[120] = -1
//@ launch: reverse(in, out) global=4,4 local=4,2
//@ expect out = i % 3 ? -1 : i / 60 * 40 + 38 - i % 60 / 3 * 2
kernel void reverse(global const int *in, global int *out) {
    local int tile[20], turned[20];
    size_t group = get_group_id(1);
    prefetch(in, 1000);
    event_t event = async_work_group_strided_copy(tile, in + 40 * group, 20, 2 + BUG, 0); //~ out-of-bounds
    wait_group_events(1, &event);
    for (int i = get_local_id(1) * 4 + get_local_id(0); i < 20; i += 8)
        turned[i] = tile[19 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_strided_copy(out + 60 * group, turned, 20, 3, 0);
    wait_group_events(1, &event);
}

// Vectors of three are copied as vectors of four.
//@ buffer copy: int[12] = 0
//@ launch: triples(in, copy) global=2 local=2
//@ expect copy = i
kernel void triples(global const int3 *in, global int3 *out) {
    local int3 tile[3];
    event_t event = async_work_group_copy(tile, in, 1, 0);
    event = async_work_group_copy(tile + 1, in + 1, 2, event);
    wait_group_events(1, &event);
    event = async_work_group_copy(out, tile, 3, 0);
    wait_group_events(1, &event);
}
