// A vote is the second operand of `&&`.
//@ options: -cl-std=CL3.0
//@ buffer out: int[64]
//@ launch: vote(out) global=64 local=64
//@ expect out = i < 40
kernel void vote(global int *out) {
    int l = get_local_id(0);
#if BUG
    out[l] = l < 40 && work_group_any(l == 3); //~ barrier-divergence "work-item 40" "collective"
#else
    out[l] = work_group_any(l == 3) && l < 40;
#endif
}
