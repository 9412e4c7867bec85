#include "case.h"

__global__ void sample(cudaTextureObject_t image, cudaTextureObject_t list, cudaTextureObject_t bytes, float *out) {
    int i = threadIdx.x;
    // Halfway between two columns, and past the edge of the last.
    out[i] = tex2D<float>(image, i + 1.0f, 1.5f);
    out[4 + i] = tex1Dfetch<int>(list, i + 1);
    out[8 + i] = tex2D<float>(bytes, 1 + (i + 0.5f) / 4, 0.75f);
}

cudaTextureObject_t create(const cudaResourceDesc &resource, const cudaTextureDesc &sampling) {
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

int main() {
    const float texels[2][4] = {{0, 0, 0, 0}, {2, 4, 8, 16}};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc image = {cudaResourceTypeArray}, list = {cudaResourceTypeLinear}, bytes = {cudaResourceTypePitch2D};
    CHECK(cudaMallocArray(&image.res.array.array, &format, 4, 2));
    CHECK(cudaMemcpy2DToArray(image.res.array.array, 0, 0, texels, 16, 16, 2, cudaMemcpyHostToDevice));
    Array<int> numbers(4, identity);
    list.res.linear = {numbers.device, cudaCreateChannelDesc<int>(), 16};
    Array<unsigned char> levels(64, [](int i) { return i >= 32 && i % 2 ? 255 : 0; });
    bytes.res.pitch2D = {levels.device, cudaCreateChannelDesc<unsigned char>(), 4, 2, 32};

    cudaTextureDesc smooth = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear}, wrapped = {};
    wrapped.readMode = cudaReadModeNormalizedFloat;
    wrapped.normalizedCoords = 1;
    cudaTextureObject_t textures[] = {create(image, smooth), create(list, {}), create(bytes, wrapped)};
    Array<float> out(12);
    sample<<<1, 4>>>(textures[0], textures[1], textures[2], out);
    const float wanted[] = {3, 6, 12, 16, 1, 2, 3, 0, 0, 1, 0, 1};
    EXPECT_EACH(out, wanted[i]);
    for (cudaTextureObject_t texture : textures) CHECK(cudaDestroyTextureObject(texture));
    CHECK(cudaFreeArray(image.res.array.array));
    return 0;
}
