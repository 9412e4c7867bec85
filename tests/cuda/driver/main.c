// A program for the driver API, which it finds at run time as bindings do. Its argument is an image of kernels.cu.
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), exit(9)))
// The name is not expanded, so it lacks the suffix that the header gives it.
#define CALL(function, ...) ((__typeof__(&function))find(#function))(__VA_ARGS__)
#define CHECK(function, ...) EXPECT(((__typeof__(&function))find(#function))(__VA_ARGS__) == CUDA_SUCCESS)

static void *find(const char *name) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *function = NULL;
    EXPECT(driver);
    __typeof__(&cuGetProcAddress) look_up = dlsym(driver, "cuGetProcAddress_v2");
    // Version 13 gives these two another argument, though its header does not.
    int version = !strcmp(name, "cuCtxSynchronize") || !strcmp(name, "cuCtxGetDevice") ? 12000 : CUDA_VERSION;
    EXPECT(look_up(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, NULL) == CUDA_SUCCESS);
    return function;
}

static void expect_each(CUdeviceptr data, int factor, int offset) {
    int got[8];
    CHECK(cuMemcpyDtoH, got, data, sizeof got);
    for (int i = 0; i < 8; i++) EXPECT(got[i] == factor * i + offset);
}

static void use_texture(CUmodule module, CUdeviceptr data) {
    int texels[2][8] = {{0}, {5, 6, 7, 8, 9, 10, 11, 12}};
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    CUtexObject texture;
    CUfunction fetch;
    CHECK(cuArrayCreate, &resource.res.array.hArray, &(CUDA_ARRAY_DESCRIPTOR){8, 2, CU_AD_FORMAT_SIGNED_INT32, 1});
    CHECK(cuMemcpy2D, &(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = texels, .srcPitch = 32,
                                       .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = resource.res.array.hArray,
                                       .WidthInBytes = 32, .Height = 2});
    CHECK(cuTexObjectCreate, &texture, &resource, &(CUDA_TEXTURE_DESC){.flags = CU_TRSF_READ_AS_INTEGER}, NULL);
    CHECK(cuModuleGetFunction, &fetch, module, "fetch");
    CHECK(cuLaunchKernel, fetch, 1, 1, 1, 8, 1, 1, 0, NULL, (void *[]){&texture, &data}, NULL);
    expect_each(data, 1, 5);
}

int main(int argc, char **argv) {
    static char image[1 << 20] __attribute__((aligned(8)));
    FILE *file = fopen(argv[1], "rb");
    EXPECT(file && fread(image, 1, sizeof image, file) > 0);
    CUdevice device;
    CUcontext context;
    CUdeviceptr data, bias;
    EXPECT(CALL(cuDeviceGet, &device, 0) == CUDA_ERROR_NOT_INITIALIZED);
    CHECK(cuInit, 0);
    EXPECT(!find("cuNoSuchFunction"));
    EXPECT(CALL(cuMemAlloc, &data, 32) == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(cuDeviceGet, &device, 0);
    CHECK(cuCtxCreate, &context, NULL, 0, device);
    if (argc > 2) return CALL(cuIpcCloseMemHandle, 0) != CUDA_ERROR_NOT_SUPPORTED;

    CUmodule module;
    CUfunction scale;
    char factor = 2, log[200] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    if (CALL(cuModuleLoadDataEx, &module, image, 2, options, (void *[]){log, (void *)sizeof log})) return puts(log) < 0;
    EXPECT(CALL(cuModuleGetFunction, &scale, module, "absent") == CUDA_ERROR_NOT_FOUND);
    CHECK(cuModuleGetFunction, &scale, module, "scale");
    CHECK(cuMemAlloc, &data, 32);
    CHECK(cuMemcpyHtoD, data, (int[]){0, 1, 2, 3, 4, 5, 6, 7}, 32);
    CHECK(cuLaunchKernel, scale, 1, 1, 1, 8, 1, 1, 0, NULL, (void *[]){&factor, &data}, NULL);
    expect_each(data, 2, 100);

    size_t size, offset;
    CHECK(cuModuleGetGlobal, &bias, &size, module, "bias");
    CHECK(cuMemsetD32, bias, 1, size / 4);
    CHECK(cuFuncGetParamInfo, scale, 1, &offset, &size);
    EXPECT(offset == 8 && size == 8);
    struct { char factor; CUdeviceptr data; } packed = {3, data};
    size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    CHECK(cuLaunchKernel, scale, 1, 1, 1, 8, 1, 1, 0, NULL, NULL, extra);
    expect_each(data, 6, 301);

    // A library has variables of its own.
    CUlibrary library;
    CUkernel kernel;
    CUlaunchConfig configuration = {1, 1, 1, 8, 1, 1};
    CHECK(cuStreamCreate, &configuration.hStream, CU_STREAM_NON_BLOCKING);
    CHECK(cuLibraryLoadFromFile, &library, argv[1], NULL, NULL, 0, NULL, NULL, 0);
    CHECK(cuLibraryGetKernel, &kernel, library, "scale");
    CHECK(cuLaunchKernelEx, &configuration, (CUfunction)kernel, (void *[]){&factor, &data}, NULL);
    CHECK(cuCtxSynchronize);
    expect_each(data, 12, 702);
    CHECK(cuLibraryUnload, library);

    // So has a module that comes by way of the linker.
    CUlinkState link;
    CUmodule linked;
    void *output;
    CHECK(cuLinkCreate, 0, NULL, NULL, &link);
    CHECK(cuLinkAddFile, link, image[0] == '/' ? CU_JIT_INPUT_PTX : CU_JIT_INPUT_FATBINARY, argv[1], 0, NULL, NULL);
    CHECK(cuLinkComplete, link, &output, &size);
    CHECK(cuModuleLoadData, &linked, output);
    CHECK(cuLinkDestroy, link);
    CHECK(cuModuleGetFunction, &scale, linked, "scale");
    CHECK(cuLaunchKernel, scale, 1, 1, 1, 8, 1, 1, 0, NULL, (void *[]){&factor, &data}, NULL);
    expect_each(data, 24, 1504);

    use_texture(module, data);
    // It takes along all that was not freed.
    CHECK(cuCtxDestroy, context);
    return puts("done") < 0;
}
