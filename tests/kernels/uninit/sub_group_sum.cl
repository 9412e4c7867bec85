// Every work-item of a sub-group brings a value to its reduction, also those past the end.
//@ options: -cl-std=CL3.0
//@ buffer in: int[40] = 1
//@ buffer out: int[2]
//@ launch: sum(in, out, 40) global=64 local=64
//@ expect out = 32, 8
kernel void sum(global const int *in, global int *out, int n) {
    int value;
    if (get_global_id(0) < n) value = in[get_global_id(0)];
    else if (!BUG) value = 0;
    int total = sub_group_reduce_add(value);
    if (get_sub_group_local_id() == 0) out[get_sub_group_id()] = total; //~ uninitialized x1 "`out[1]`" "`value`"
}
