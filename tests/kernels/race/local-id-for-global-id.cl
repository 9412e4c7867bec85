//@ buffer out: int[128] = 0
//@ launch: number(out) global=128 local=32
//@ expect out = i
kernel void number(global int *out) {
    out[BUG ? get_local_id(0) : get_global_id(0)] = get_global_id(0); //~ race x96 "work-item 32" "work-item 0"
}
