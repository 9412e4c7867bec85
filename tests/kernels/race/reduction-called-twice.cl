// A softmax finds the maximum and then the sum in one scratch array. The second load overtakes the first result.
//@ buffer x: int[64] = i
//@ launch: normalise(x) global=64 local=64
//@ expect x = i - 63 + 2016
int reduce(local int *part, int value, bool greatest) {
    int l = get_local_id(0);
    part[l] = value; //~ race "`part[0]` is written while another work-item reads it"
    for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step)
            part[l] = greatest ? max(part[l], part[l + step]) : part[l] + part[l + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int result = part[0]; //~ related "earlier read"
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

kernel void normalise(global int *x) {
    local int part[64];
    int value = x[get_global_id(0)];
    int top = reduce(part, value, true); //~ related "called from"
    int sum = reduce(part, value, false); //~ related "called from"
    x[get_global_id(0)] = value - top + sum;
}
