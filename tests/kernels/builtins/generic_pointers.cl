// Each work-item points into another kind of memory. A cast to the wrong kind gives null.
//@ options: -cl-std=CL2.0
//@ buffer data: int[1] = 0
//@ buffer out: int[12]
//@ launch: classify(data, out) global=3 local=3
//@ expect out = 7, 0, 0, 2, 0, 7, 0, 1, 0, 0, 7, 2
kernel void classify(global int *data, global int4 *out) {
    local int shared;
    int i = get_global_id(0), own;
    int *p = i == 0 ? (int *)data : i == 1 ? (int *)&shared : (int *)&own;
    *p = 7;
    global int *g = to_global(p);
    local int *l = to_local(p);
    private int *m = to_private(p);
    out[i] = (int4)(g ? *g : 0, l ? *l : 0, m ? *m : 0, get_fence(p));
    if (BUG && i == 0)
        *l = 1; //~ out-of-bounds
}
