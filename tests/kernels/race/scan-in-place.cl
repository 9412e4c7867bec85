// A Hillis-Steele scan needs a barrier between each step's read and its write. Lockstep hides the lack.
//@ buffer x: int[64] = 1
//@ launch: scan(x) global=64 local=64
//@ expect x = i + 1
kernel void scan(global int *x) {
    local int sums[64];
    int l = get_local_id(0);
    sums[l] = x[l];
    for (int reach = 1; reach < 64; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = l >= reach ? sums[l - reach] : 0; //~ related "earlier read"
        if (!BUG)
            barrier(CLK_LOCAL_MEM_FENCE);
        sums[l] += left; //~ race "`sums[0]` is written while another work-item reads it"
    }
    x[l] = sums[l];
}
