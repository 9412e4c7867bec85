// The tile is sent before it is complete (1), or refilled before it has gone (2).
//@ buffer out: int[128]
//@ launch: send(out) global=64 local=64
//@ expect out = i
kernel void send(global int *out) {
    local int tile[64];
    int l = get_local_id(0);
    tile[l] = l;
    if (BUG != 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    event_t sent = async_work_group_copy(out, tile, 64, 0); //~[1] race "barrier(CLK_LOCAL_MEM_FENCE) before the copy"
    if (BUG != 2)
        wait_group_events(1, &sent);
    if (BUG == 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    tile[l] = 64 + l; //~[2] race "wait_group_events"
    barrier(CLK_LOCAL_MEM_FENCE);
    sent = async_work_group_strided_copy(out + 64, tile, 64, 1, 0);
    wait_group_events(1, &sent);
}
