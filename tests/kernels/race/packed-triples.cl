// Three floats a point, stored as four.
//@ buffer xyz: float[100] = 0
//@ launch: set(xyz) global=32 local=8
//@ expect xyz = i < 96 ? i / 3 + 1 : 0
kernel void set(global float *xyz) {
    int g = get_global_id(0);
    if (BUG)
        vstore4((float4)(g + 1), 0, xyz + 3 * g); //~ race x31 "work-item 1"
    else
        vstore3((float3)(g + 1), g, xyz);
}
