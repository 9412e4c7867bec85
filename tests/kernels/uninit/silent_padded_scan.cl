// A scan and a running maximum go over a whole tile, of which only the start is loaded and stored.
//@ buffer in: int[20] = 1
//@ buffer out: int[20]
//@ launch: scan(in, out, 20) global=32 local=32
//@ expect out = i + 2
#define MAX(a, b) ((a) > (b) ? (a) : (b))

kernel void scan(global const int *in, global int *out, int n) {
    local int sums[32], peaks[32];
    int l = get_local_id(0);
    if (l < n) sums[l] = peaks[l] = in[l];
    for (int step = 1; step < 32; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int sum = l >= step ? sums[l - step] + sums[l] : sums[l];
        int peak = l >= step ? MAX(peaks[l - step], peaks[l]) : peaks[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[l] = clamp(abs(sum), 0u, 1000u);
        peaks[l] = peak / (int)fmax(1, sin((float)peak));
    }
    if (l < n) out[l] = sums[l] + peaks[l];
}
