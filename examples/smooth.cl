// Replaces each sample with the mean of itself and its neighbours.
kernel void smooth(global const float *samples, global float *means, int count) {
    int i = get_global_id(0);
    if (i >= count) return;
    float left = samples[max(i - 1, 0)];
    // The planted bug: the last sample is count - 1.
    float right = samples[min(i + 1, count)];
    means[i] = (left + samples[i] + right) / 3;
}
