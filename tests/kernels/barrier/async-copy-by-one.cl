// A copy and its wait are for the whole group.
//@ buffer in: int[64] read_only = i
//@ buffer out: int[64]
//@ launch: fetch(in, out) global=64 local=64
//@ expect out = i
kernel void fetch(global const int *in, global int *out) {
    local int tile[64];
    int l = get_local_id(0);
    event_t copied = async_work_group_copy(tile, in, 64, 0);
    if (BUG && l != 0)
        return;
    wait_group_events(1, &copied); //~ barrier-divergence "work-item 1 ended"
    out[l] = tile[l];
}
