// A kernel writes a volume through a surface, and another reads it as a texture.
#include "case.h"

__global__ void paint(cudaSurfaceObject_t volume) {
    int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    surf3Dwrite(100 * z + 10 * y + x, volume, x * sizeof(int), y, z);
}

__global__ void probe(cudaTextureObject_t volume, int *out) { *out = tex3D<int>(volume, 3.5f, 2.5f, 1.5f); }

int main() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {};
    cudaSurfaceObject_t surface;
    cudaTextureObject_t texture;
    cudaMemcpy3DParms copy = {};
    CHECK(cudaMalloc3DArray(&copy.srcArray, &format, make_cudaExtent(4, 3, 2), cudaArraySurfaceLoadStore));
    resource.res.array.array = copy.srcArray;
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    Array<int> out(1);
    paint<<<1, dim3(4, 3, 2)>>>(surface);
    probe<<<1, 1>>>(texture, out);
    EXPECT(*out.fetch() == 123);

    int got[4];
    copy.srcPos = make_cudaPos(1, 1, 1);
    copy.dstPtr = make_cudaPitchedPtr(got, 8, 2, 2);
    copy.extent = make_cudaExtent(2, 2, 1);
    copy.kind = cudaMemcpyDeviceToHost;
    CHECK(cudaMemcpy3D(&copy));
    EXPECT(got[0] == 111 && got[1] == 112 && got[2] == 121 && got[3] == 122);
    CHECK(cudaDestroySurfaceObject(surface));
    CHECK(cudaDestroyTextureObject(texture));
    CHECK(cudaFreeArray(copy.srcArray));
    return 0;
}
