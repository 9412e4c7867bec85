// The list is shorter than the launch. The wild accesses that follow are no second finding.
//@ buffer list: int[32]
//@ buffer in: float[64] = i
//@ buffer out: float[32]
//@ launch: evens(list) global=20
//@ launch: gather(list, in, out) global=20+12*BUG
//@ expect out[0..20] = 2 * i
kernel void evens(global int *list) { list[get_global_id(0)] = 2 * get_global_id(0); }

kernel void gather(global const int *list, global const float *in, global float *out) {
    int from = list[get_global_id(0)];
    out[get_global_id(0)] = in[from]; //~ uninitialized x12 "an address depends on `list[20]`"
}
