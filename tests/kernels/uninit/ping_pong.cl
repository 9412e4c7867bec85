// The first step writes only the interior of the second buffer, and the next one reads its boundary.
//@ buffer a: float[32] = 1
//@ buffer b: float[32]
//@ launch: relax(a, b) global=32
//@ launch: relax(b, a) global=32
//@ expect a = 1
kernel void relax(global const float *from, global float *to) {
    int i = get_global_id(0);
    if (i > 0 && i < 31) to[i] = (from[i - 1] + from[i + 1]) / 2; //~ uninitialized x2 "`to[1]`" "`from[0]`"
    else if (!BUG) to[i] = from[i];
}
