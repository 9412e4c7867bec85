// The arguments are in the wrong order, so the kernel writes to a CL_MEM_READ_ONLY buffer.
//@ buffer source: int[16] read_only = i
//@ buffer target: int[16] = 0
//@[0] launch: copy(source, target) global=16
//@[1] launch: copy(target, source) global=16
//@ expect target = i
kernel void copy(global int *from, global int *to) {
    to[get_global_id(0)] = from[get_global_id(0)]; //~ access-mode x16 "to["
}
