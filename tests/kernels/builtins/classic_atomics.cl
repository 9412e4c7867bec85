// The sign comes from the pointer's type.
//@ buffer n: int[10] = 0, 0, 0, 0, 0, 0, -1, 0, 0, 7
//@ buffer u: uint[2] = 50, 0
//@ buffer wide: long[3] = 0
//@ buffer f: float[1] = 1.5
//@ launch: update(n, u, wide, f) global=64 local=16
//@ expect n = -32, 32, 64, -64, -32, 31, -1 << 16, 0xffff, 0, 8
//@ expect u = 0, -1
//@ expect wide = 64 << 33, -(32 << 33), 64
//@ expect f = 3
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
kernel void update(global int *n, global uint *u, global long *wide, global float *f) {
    int v = get_global_id(0) - 32, bit = 1 << get_local_id(0);
    atomic_add(n, v);
    atomic_sub(n + 1, v);
    atomic_inc(n + 2);
    atom_dec(n + 3);
    atomic_min(n + 4, v);
    atomic_max(n + 5, v);
    atomic_and(n + 6, ~bit);
    atomic_or(n + 7, bit);
    atomic_xor(n + 8, bit);
    atomic_cmpxchg(n + 9, 7, 8);
    atomic_min(u, v);
    atomic_max(u + 1, v);
    atom_add(wide, 1L << 33);
    atom_min(wide + 1, v * (1L << 33));

    local long count;
    if (bit == 1)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (atom_inc(&count) == 15)
        atom_add(wide + 2, 16);
    if (v == 0)
        atomic_xchg(f, 2 * atomic_xchg(f, 0.f));
}
