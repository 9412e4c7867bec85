// Each work-item has a component of its own, however it names it. Storing the whole vector takes the others' too.
//@ buffer points: float[64] = 0
//@ launch: set(points) global=64 local=16
//@ expect points = i % 4 + 1
kernel void set(global float4 *points) {
    int g = get_global_id(0);
    global float4 *point = &points[g / 4];
    if (g % 4 == 0)
        point->x = 1; //~ related "earlier write"
    barrier(CLK_LOCAL_MEM_FENCE);
    if (g % 4 == 1)
        point->s1 += 2;
    if (g % 4 == 2 && !BUG)
        point->hi = (float2)(3, 4);
    if (g % 4 == 3 && BUG)
        point->xz = (float2)(5, 3); //~ race x16 "`points[0]`"
}
