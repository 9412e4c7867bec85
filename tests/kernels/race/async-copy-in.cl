// The tile is used before the wait: each work-item's own element (1), or the opposite one (2).
//@ buffer in: int[128] read_only = i
//@ buffer out: int[128]
//@ launch: fetch(in, out) global=128 local=64
//@ expect out = i
kernel void fetch(global const int *in, global int *out) {
    local int tile[64];
    int l = get_local_id(0);
    event_t copied = async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0); //~ related "by the copy"
    if (!BUG)
        wait_group_events(1, &copied);
    out[get_global_id(0)] = tile[BUG == 2 ? 63 - l : l]; //~ race "wait_group_events"
    if (BUG)
        wait_group_events(1, &copied);
}
