// A copy and its wait are for the whole group.
//@ buffer in: int[64] read_only = i
//@ buffer out: int[64]
//@ launch: fetch(in, out) global=64 local=64
//@ expect out = i
kernel void fetch(global const int *in, global int *out) {
    local int tile[64];
    int l = get_local_id(0);
    event_t copied = 0;
    if (BUG != 2 || l == 0)
        copied = async_work_group_copy(tile, in, 64, 0); //~[2] barrier-divergence
    if (BUG == 1 && l != 0)
        return;
    wait_group_events(1, &copied); //~[1] barrier-divergence "work-item 1 ended"
    out[l] = tile[l]; //~[2] race
}
