//@ buffer whole: int[128] = i
//@ buffer from: whole[0..64]
//@[0] buffer to: whole[64..128]
//@[1] buffer to: whole[32..96]
//@ launch: copy(from, to) global=64 local=64
//@ expect whole = i % 64
kernel void copy(global const int *from, global int *to) {
    to[get_global_id(0)] = from[get_global_id(0)]; //~ race x32 "`to[0]`" "read by work-item 32" "same memory"
}
