// The dimension comes from memory, so that it is not known when the kernel is compiled.
//@ options: -cl-std=CL3.0
//@ buffer dimension: uint[5] = 0, 1, 2, 3, -1
//@ buffer out: ulong[40]
//@ buffer linear: ulong[48]
//@ launch: place(dimension, out, linear) global=8,6 local=4,2 offset=10,20
//@ expect out[0..8] = 15, 1, 1, 10, 8, 4, 4, 2
//@ expect out[8..16] = 25, 1, 2, 20, 6, 2, 2, 3
//@ expect out[16..40] = 0, 0, 0, 0, 1, 1, 1, 1, ...
//@ expect linear = i / 8 % 2 * 4 + i % 4 + 200
kernel void place(global const uint *dimension, global ulong *out, global ulong *linear) {
    linear[get_global_linear_id()] = get_local_linear_id() + 100 * get_work_dim() + get_global_id(7);
    if (get_global_id(0) != 15 || get_global_id(1) != 25)
        return;
    for (int n = 0; n < 5; n++) {
        uint d = dimension[n];
        vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d),
                         get_global_size(d), get_local_size(d), get_enqueued_local_size(d), get_num_groups(d)), n, out);
    }
}
