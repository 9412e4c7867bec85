// No distance beats the starting one, so the index is never set.
//@ buffer distances: float[32] = i < 28 ? 4 - i % 4 : inf
//@ buffer counts: int[4] = 0
//@ launch: assign(distances, counts) global=8
//@ expect counts = 1, 0, 0, 7
kernel void assign(global const float *distances, global int *counts) {
    float least = INFINITY;
    int best;
    if (!BUG) best = 0;
    for (int k = 0; k < 4; k++) {
        float distance = distances[4 * get_global_id(0) + k];
        if (distance < least) least = distance, best = k;
    }
    atomic_inc(&counts[best]); //~ uninitialized x1 "an address depends on `best`" "work-item 7"
}
