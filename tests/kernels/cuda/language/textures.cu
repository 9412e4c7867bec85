// Fetches through objects, in each address mode and format, and surfaces.
//@ buffer ramp: float[4] = 10, 20, 30, 40
//@ buffer out: float[16]
//@ texture clamped: ramp size=4
//@ launch: line(clamped, out, -2, 0.5) global=16
//@ expect out = i < 6 ? 10 : i < 8 ? 20 : i < 10 ? 30 : 40
//@ texture filtered: ramp size=4 linear
//@ launch: line(filtered, out, 0, 0.25) global=16
//@ expect out = i < 2 ? 10 : i > 14 ? 40 : 5 + 2.5 * i
//@ texture wrapped: ramp size=4 normalized_coordinates wrap
//@ launch: line(wrapped, out, -1.875, 0.25) global=16
//@ expect out = 10 + 10 * (i % 4)
//@ texture mirrored: ramp size=4 normalized_coordinates mirror
//@ launch: line(mirrored, out, -1.875, 0.25) global=16
//@ expect out = 10, 20, 30, 40, 40, 30, 20, 10, ...
// A GPU filters a line as a plane, at its edge, so half of each value is the border's.
//@ texture bordered: ramp size=4 linear border
//@ launch: line(bordered, out, -1, 1) global=7
//@ expect out[0..7] = 0, 2.5, 7.5, 12.5, 17.5, 10, 0
//@ launch: fetch(clamped, out) global=6
//@ expect out[0..6] = 0, 10, 20, 30, 40, 0

//@ buffer cube: float[24] = i
//@ texture volume: cube size=4,3,2 linear
//@ launch: solid(volume, out) global=3
//@ expect out[0..3] = i + 0.25 + 4 * 1.5 + 12 * 0.5
//@ launch: layered(volume, out) global=3
//@ expect out[0..3] = 4.5, 16.5, 16.5

//@ buffer pixels: uchar[16] = 17 * i
//@ texture colours: pixels size=2,2 channels=4 normalized_values
//@ launch: plane(colours, out) global=4
//@ expect out = i / 15.0 within 1e-7
//@ buffer pairs: short[4] = -32768, 32767, -5, 6
//@ buffer ints: int[4]
//@ texture shorts: pairs size=2 channels=2
//@ launch: whole(shorts, ints) global=2
//@ expect ints = -32768, 32767, -5, 6

//@ texture sheet: cube size=4,6
//@ launch: surface(sheet, out) global=4
//@ expect out[0..4] = i < 3 ? 9 + i : 0
//@ expect cube[20..24] = -1 - i % 4

__global__ void line(cudaTextureObject_t t, float *out, float first, float step) {
    out[threadIdx.x] = tex1D<float>(t, first + step * threadIdx.x);
}

__global__ void fetch(cudaTextureObject_t t, float *out) {
    out[threadIdx.x] = tex1Dfetch<float>(t, int(threadIdx.x) - 1);
}

__global__ void solid(cudaTextureObject_t t, float *out) {
    out[threadIdx.x] = tex3D<float>(t, threadIdx.x + 0.75f, 2.0f, 1.0f);
}

__global__ void layered(cudaTextureObject_t t, float *out) {
    out[threadIdx.x] = tex2DLayered<float>(t, 1.0f, 1.5f, threadIdx.x);
}

__global__ void plane(cudaTextureObject_t t, float4 *out) {
    out[threadIdx.x] = tex2D<float4>(t, threadIdx.x % 2, threadIdx.x / 2);
}

__global__ void whole(cudaTextureObject_t t, int2 *out) {
    short2 pair = tex1Dfetch<short2>(t, threadIdx.x);
    out[threadIdx.x] = {pair.x, pair.y};
}

__global__ void surface(cudaSurfaceObject_t s, float *out) {
    int i = threadIdx.x;
    out[i] = surf2Dread<float>(s, 4 * (i + 1), 2, cudaBoundaryModeZero);
    surf2Dwrite(-1.0f - i, s, 4 * i, 5);
}
