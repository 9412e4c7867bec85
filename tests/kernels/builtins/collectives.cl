//@ options: -cl-std=CL2.0
//@ buffer v: int[96] = i % 48 - 5
//@ buffer a: int[96]
//@ buffer b: int[96]
//@ buffer c: float[96]

//@ launch: scans(v, a, b, c) global=8,12 local=8,6
//@ expect a = (i % 48) * (i % 48 + 1) / 2 - 5 * (i % 48 + 1)
//@ expect b = i % 48 ? i % 48 - 6 : -(1 << 31)
//@ expect c = i % 48 ? -5 : inf
kernel void scans(global int *v, global int *a, global int *b, global float *c) {
    size_t i = get_global_linear_id();
    a[i] = work_group_scan_inclusive_add(v[i]);
    b[i] = work_group_scan_exclusive_max(v[i]);
    c[i] = work_group_scan_exclusive_min((float)v[i]);
}

//@ launch: totals(v, a, b, c) global=8,12 local=8,6
//@ expect a = 888 - 1
//@ expect b = 1 + 4
//@ expect c = 3 * 8 + 2 - 5
kernel void totals(global int *v, global int *a, global int *b, global float *c) {
    size_t i = get_global_linear_id();
    a[i] = work_group_reduce_add(v[i]) + work_group_reduce_max((uint)v[i]);
    b[i] = !!work_group_any(v[i] == 42) + 2 * !!work_group_all(v[i]) + 4 * !!work_group_all(v[i] + 6);
    c[i] = work_group_broadcast((float)v[i], 2, 3);
}
