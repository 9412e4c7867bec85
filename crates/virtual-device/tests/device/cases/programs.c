#include "case.h"

#define STORE "kernel void k(global int *out) { *out = VALUE; }"
#define BUILD_INFO(type, program, name) INFO(type, clGetProgramBuildInfo, program, device, name)
#define SUB_GROUP_INFO(kernel, name, x, y) \
    INFO(size_t, clGetKernelSubGroupInfo, kernel, NULL, name, 2 * sizeof(size_t), SIZES(x, y))
#define LOG(program) TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG)

static cl_int build(cl_program program, const char *options) {
    return clBuildProgram(program, 1, &device, options, NULL, NULL);
}

// What the program's `k` stores.
static int result_of(cl_program program) {
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    cl_mem out = counting(1);
    set_buffer(kernel, 0, out);
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    return int_at(out, 0);
}

static void note_status(cl_program program, void *status) {
    *(cl_build_status *)status = BUILD_INFO(cl_build_status, program, CL_PROGRAM_BUILD_STATUS);
}

CASE(a_failed_build_gives_its_log) {
    cl_program program = program_of("\n" STORE);
    cl_build_status seen = CL_BUILD_NONE;
    EQUAL(BUILD_INFO(cl_build_status, program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
    EQUAL(clBuildProgram(program, 0, NULL, NULL, note_status, &seen), CL_BUILD_PROGRAM_FAILURE);
    EQUAL(seen, CL_BUILD_ERROR);
    CHECK(strstr(LOG(program), ":2:") && strstr(LOG(program), "'VALUE'"));
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
    EQUAL(build(program, "-no-such-option"), CL_INVALID_BUILD_OPTIONS);
    CHECK(strstr(LOG(program), "-no-such-option"));
}

CASE(a_program_is_rebuilt_only_without_kernels) {
    const char *strings[] = {STORE "not counted", "kernel void other(void) {}"};
    cl_program program = MAKE(clCreateProgramWithSource, context, 2, strings, SIZES(strlen(STORE), 0));
    OK(build(program, "-DVALUE=1"));
    CHECK(!strcmp(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS), "-DVALUE=1"));
    CHECK(!strcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "k;other"));
    REFUSED(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "K");
    cl_kernel kernels[2];
    EQUAL(clCreateKernelsInProgram(program, 1, kernels, NULL), CL_INVALID_VALUE);
    OK(clCreateKernelsInProgram(program, 2, kernels, NULL));
    EQUAL(build(program, "-DVALUE=2"), CL_INVALID_OPERATION);
    EQUAL(result_of(program), 1);
    for (int i = 0; i < 2; i++) OK(clReleaseKernel(kernels[i]));
    OK(build(program, "-DVALUE=2"));
    EQUAL(result_of(program), 2);
}

CASE(a_binary_comes_back_and_damage_is_refused) {
    cl_program program = program_of(STORE);
    OK(build(program, "-DVALUE=6"));
    size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *bytes = malloc(size);
    const unsigned char **binary = (const unsigned char **)&bytes;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    cl_int status = 1;
    cl_program again = MAKE(clCreateProgramWithBinary, context, 1, &device, &size, binary, &status);
    OK(status);
    OK(build(again, NULL));
    EQUAL(result_of(again), 6);
    for (size_t at = 1; at < size; at++) {
        REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &at, binary, NULL);
        bytes[at] ^= 1;
        REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &size, binary, &status);
        EQUAL(status, CL_INVALID_BINARY);
        bytes[at] ^= 1;
    }
}

CASE(objects_and_libraries_link) {
    cl_program header = program_of("int twice(int);\n#define VALUE twice(4)\n");
    cl_program user = program_of("#include \"lib/twice.h\"\n" STORE);
    cl_program helper = program_of("int twice(int x) { return 2 * x; }");
    OK(clCompileProgram(user, 0, NULL, NULL, 1, &header, (const char *[]){"lib/twice.h"}, NULL, NULL));
    REFUSED(CL_INVALID_OPERATION, clLinkProgram, context, 0, NULL, NULL, 1, &helper, NULL, NULL);
    OK(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    REFUSED(CL_INVALID_LINKER_OPTIONS, clLinkProgram, context, 0, NULL, "-x", 1, &helper, NULL, NULL);

    cl_int error;
    cl_program lacking = clLinkProgram(context, 0, NULL, NULL, 1, &user, NULL, NULL, &error);
    EQUAL(error, CL_LINK_PROGRAM_FAILURE);
    CHECK(strstr(LOG(lacking), "twice"));

    cl_program library = MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &helper, NULL, NULL);
    EQUAL(BUILD_INFO(cl_uint, library, CL_PROGRAM_BINARY_TYPE), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    cl_program inputs[] = {user, library};
    EQUAL(result_of(MAKE(clLinkProgram, context, 0, NULL, NULL, 2, inputs, NULL, NULL)), 8);
}

CASE(a_missing_compiler_is_named) {
    setenv("PATH", "/nowhere", 1);
    setenv("WARPTAPE_CLANG", "/nowhere/clang", 1);
    cl_program program = program_of(STORE);
    EQUAL(build(program, "-DVALUE=1"), CL_BUILD_PROGRAM_FAILURE);
    CHECK(strstr(LOG(program), "install"));
}

CASE(a_kernel_describes_itself) {
    cl_kernel kernel = kernel_of("__attribute__((reqd_work_group_size(8, 6, 1)))\n"
                                 "kernel void k(global const float4 *restrict in, local int *more, int n) {\n"
                                 "    local int some[10];\n"
                                 "    some[n] = more[n];\n"
                                 "}");
    EQUAL(INFO(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS), 3);
    CHECK(strstr(TEXT(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES), "reqd_work_group_size(8,6,1)"));
    CHECK(!strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME), "float4*"));
    CHECK(!strcmp(TEXT(clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_NAME), "more"));
    EQUAL(INFO(cl_bitfield, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
          CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
    EQUAL(INFO(cl_uint, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
          CL_KERNEL_ARG_ADDRESS_LOCAL);
    EQUAL(clGetKernelArgInfo(kernel, 3, CL_KERNEL_ARG_NAME, 0, NULL, NULL), CL_INVALID_ARG_INDEX);
    OK(clSetKernelArg(kernel, 1, 100, NULL));
    EQUAL(INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE), 140);
    EQUAL(INFO(size_t, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE), 48);
    EQUAL(SUB_GROUP_INFO(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 8, 6), 2);
    EQUAL(SUB_GROUP_INFO(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 8, 6), 32);
}
