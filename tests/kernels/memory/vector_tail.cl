// The last vector lies only partly inside its buffer.
//@ buffer data: float[BUG ? 30 : 32] = i
//@ buffer out: float[8]
//@[0,1] launch: load(data, out) global=8
//@ expect out = 16 * i + 6
//@[0,2] launch: store(data) global=8
//@ expect data = 1
kernel void load(global const float *data, global float *out) {
    float4 v = vload4(get_global_id(0), data); //~[1] out-of-bounds x1 "data["
    out[get_global_id(0)] = v.x + v.y + v.z + v.w;
}

kernel void store(global float4 *data) {
    data[get_global_id(0)] = 1; //~[2] out-of-bounds x1 "data[7]"
}
