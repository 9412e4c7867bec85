// The barrier's line is the same for both sides, so the finding has to show both calls.
//@ buffer out: int[64]
//@ launch: choose(out) global=64 local=64
//@ expect out = (i ^ 1) % 2 ? 2 : 1
int from_neighbour(local int *row, int value) {
    row[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence "different barriers"
    return row[get_local_id(0) ^ 1];
}

kernel void choose(global int *out) {
    local int row[64];
    int l = get_local_id(0);
    if (!BUG)
        out[l] = from_neighbour(row, l % 2 ? 2 : 1);
    else if (l % 2)
        out[l] = from_neighbour(row, 2); //~ related "called from"
    else
        out[l] = from_neighbour(row, 1); //~ related "called from"
}
