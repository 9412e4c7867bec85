// Only the work-item that is asked needs a value.
//@ options: -cl-std=CL3.0
//@ buffer out: int[64]
//@ launch: spread(out) global=64 local=32
//@ expect out = i + 7
kernel void spread(global int *out) {
    int base;
    if (get_local_id(0) == 0) base = get_global_id(0) + 7;
    out[get_global_id(0)] = work_group_broadcast(base, BUG) + get_local_id(0); //~ uninitialized x64 "`base`"
}
