// The scan of the block sums never writes the first offset. It is copied twice before anything uses it.
//@ buffer offsets: int[4]
//@ buffer copy: int[4]
//@ buffer data: int[64] = i % 16
//@ launch: scan(offsets) global=4
//@ launch: move(offsets, copy) global=4
//@ launch: add(copy, data) global=64 local=16
//@ expect data = i
kernel void scan(global int *offsets) {
    if (get_global_id(0) >= BUG) offsets[get_global_id(0)] = 16 * get_global_id(0);
}

kernel void move(global const int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)]; }

kernel void add(global const int *offsets, global int *data) {
    local int offset;
    if (get_local_id(0) == 0) offset = offsets[get_group_id(0)]; //~ related "`offsets[0]` is read here"
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] += offset; //~ uninitialized x16 "`offsets[0]`"
}
