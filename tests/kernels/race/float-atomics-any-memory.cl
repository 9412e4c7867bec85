// One function serves local and global memory, and a buffer that is chosen as the kernel runs.
//@ options: -cl-std=CL3.0
//@ buffer even: float[1] = 0
//@ buffer odd: float[1] = 0
//@ launch: sum(even, odd) global=64 local=16
//@ expect even = 16
//@ expect odd = 16
void add(float *sum, float x) {
    float old = *sum;
    while (!atomic_compare_exchange_weak((atomic_float *)sum, &old, old + x)) {}
}

kernel void sum(global float *even, global float *odd) {
    local float part;
    if (get_local_id(0) == 0)
        part = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    add(&part, 0.5f);
    if (!BUG)
        barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        add(get_group_id(0) % 2 ? odd : even, part); //~ race "`part` is read"
}
