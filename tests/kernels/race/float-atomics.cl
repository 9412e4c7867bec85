// The usual ways to add floats by compare-and-exchange are silent. A plain read of the sum is not.
//@ buffer sums: float[4] = 0
//@ buffer wide: double[1] = 0
//@ buffer out: float[64] = 0
//@ launch: add(sums, wide, out) global=64 local=16
//@ expect sums = 32, 32, 32, 63
//@ expect wide = 32
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
void by_union(volatile global float *sum, float x) {
    union { uint bits; float value; } next, expected, current;
    current.value = *sum;
    do {
        expected.value = current.value;
        next.value = expected.value + x;
        current.bits = atomic_cmpxchg((volatile global uint *)sum, expected.bits, next.bits);
    } while (current.bits != expected.bits);
}

void by_reading_again(volatile global float *sum, float x) {
    float old;
    do
        old = *sum;
    while (atomic_cmpxchg((volatile global int *)sum, as_int(old), as_int(old + x)) != as_int(old));
}

void by_exchange(global float *sum, float x) {
    while ((x = atomic_xchg(sum, atomic_xchg(sum, 0.0f) + x)) != 0.0f) {}
}

void greatest(global float *top, float x) {
    float old = *top;
    while (old < x)
        old = as_float(atomic_cmpxchg((global int *)top, *(int *)&old, as_int(x)));
}

void of_double(global double *sum, double x) {
    ulong seen = as_ulong(*sum), old;
    do
        old = seen;
    while ((seen = atom_cmpxchg((global ulong *)sum, old, as_ulong(as_double(old) + x))) != old);
}

kernel void add(global float *sums, global double *wide, global float *out) {
    by_union(&sums[0], 0.5f);
    by_reading_again(&sums[1], 0.5f);
    by_exchange(&sums[2], 0.5f);
    greatest(&sums[3], get_global_id(0));
    of_double(wide, 0.5);
    if (BUG)
        out[get_global_id(0)] = sums[0]; //~ race "`sums[0]` is read while another work-item writes it atomically"
}
