// A loop with two entries, which work-items of one group take differently. They meet again at a barrier.
//@ buffer out: int[64]
//@ launch: two_entries(out) global=64 local=32
//@ expect out = (i ^ 1) % 2 ? 101 * ((i ^ 1) / 2) + 100 : 101 * ((i ^ 1) / 2 + 1)
kernel void two_entries(global int *out) {
    local int results[32];
    int i = get_global_id(0), l = get_local_id(0), x = 0, rounds = i / 2;
    if (i % 2) goto second;
first:
    x += 1;
second:
    x += 100;
    if (rounds-- > 0) goto first;
    results[l] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = results[l ^ 1];
}
