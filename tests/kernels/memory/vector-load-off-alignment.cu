// Rows of six floats start on 8 bytes, which is enough for float2 but not for float4.
//@ buffer rows: float[192] = 1
//@ buffer sums: float[32]
//@ launch: heads(rows, sums, 6) global=32 local=32
//@ expect sums = 4
__global__ void heads(const float *rows, float *sums, int pitch) {
    const float *row = rows + threadIdx.x * pitch;
#if BUG
    float4 v = *(const float4 *)row; //~ misaligned x16
    sums[threadIdx.x] = v.x + v.y + v.z + v.w;
#else
    float2 a = *(const float2 *)row, b = *(const float2 *)(row + 2);
    sums[threadIdx.x] = a.x + a.y + b.x + b.y;
#endif
}
