// The count of an asynchronous copy is in elements; this one copies a quarter of the tile.
//@ buffer in: float[64] = i
//@ buffer out: float[64]
//@ launch: scale(in, out) global=64 local=16
//@ expect out = 2 * i
kernel void scale(global const float *in, global float *out) {
    local float tile[16];
    event_t copied = async_work_group_copy(tile, in + 16 * get_group_id(0), BUG ? 16 / sizeof(float) : 16, 0);
    wait_group_events(1, &copied);
    out[get_global_id(0)] = 2 * tile[get_local_id(0)]; //~ uninitialized x48 "`tile[4]`"
}
