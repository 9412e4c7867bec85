kernel void square(global const int *xs, global int *heights) {
    int i = get_global_id(0);
    heights[i] = xs[i] * xs[i];
}

// Each group keeps its 64 heights, and the first of the next group's, in local memory.
kernel void slope(global const int *heights, global int *slopes) {
    local int tile[65];
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = heights[i];
    if (l == 0)
        tile[64] = heights[i + 63];
    barrier(CLK_LOCAL_MEM_FENCE);
    slopes[i] = tile[l + 1] - tile[l];
}
