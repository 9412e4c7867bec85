#include "case.h"

#define ADD "kernel void k(global int *to, global const int *from) {\n" \
            "    to[get_global_id(0)] += from[get_global_id(0)];\n" \
            "}"

static cl_int launch_shape(cl_kernel kernel, cl_uint count, size_t *offset, size_t *global, size_t *local) {
    return clEnqueueNDRangeKernel(queue, kernel, count, offset, global, local, NO_EVENTS);
}

CASE(arguments_are_checked) {
    cl_kernel kernel = kernel_of("typedef struct { char c; long l; } pair;\n"
                                 "kernel void k(global int *out, global int *none, local int *l,\n"
                                 "              int3 v, pair p) {\n"
                                 "    *l = v.z + p.c + p.l;\n"
                                 "    *out = *l + (none ? 0 : 1000);\n"
                                 "}");
    cl_mem out = counting(1), gone = counting(1);
    struct { cl_char c; cl_long l; } pair = {20, 300};
    cl_int3 vector = {{0, 0, 1}};
    EQUAL(clSetKernelArg(kernel, 5, 4, &vector), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 0, 4, &out), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 0, 8, &pair.l), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 2, 8, &out), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 2, 0, NULL), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 3, 12, &vector), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 3, 16, NULL), CL_INVALID_ARG_VALUE);
    set_buffer(kernel, 0, out);
    set_buffer(kernel, 1, gone);
    OK(clSetKernelArg(kernel, 2, 65537, NULL));
    OK(clSetKernelArg(kernel, 3, sizeof vector, &vector));
    EQUAL(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 4, sizeof pair, &pair));
    EQUAL(launch(kernel, 1), CL_OUT_OF_RESOURCES);
    OK(clSetKernelArg(kernel, 2, 65536, NULL));
    OK(clReleaseMemObject(gone));
    EQUAL(launch(kernel, 1), CL_INVALID_MEM_OBJECT);
    set_buffer(kernel, 1, NULL);
    OK(launch(MAKE(clCloneKernel, kernel), 1));
    EQUAL(int_at(out, 0), 1321);
}

CASE(ranges_are_checked) {
    cl_kernel any = kernel_of("kernel void k(void) {}");
    cl_kernel fixed = kernel_of("__attribute__((reqd_work_group_size(4, 2, 1))) kernel void k(void) {}");
    EQUAL(launch_shape(any, 0, NULL, SIZES(1), NULL), CL_INVALID_WORK_DIMENSION);
    EQUAL(launch_shape(any, 4, NULL, SIZES(1, 1, 1, 1), NULL), CL_INVALID_WORK_DIMENSION);
    EQUAL(launch_shape(any, 1, NULL, SIZES(10), SIZES(4)), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(launch_shape(any, 1, NULL, SIZES(10), SIZES(0)), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(launch_shape(any, 2, NULL, SIZES(64, 64), SIZES(64, 32)), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(launch_shape(any, 1, NULL, SIZES(2048), SIZES(2048)), CL_INVALID_WORK_ITEM_SIZE);
    EQUAL(launch_shape(any, 1, SIZES(SIZE_MAX), SIZES(2), NULL), CL_INVALID_GLOBAL_OFFSET);
    EQUAL(launch_shape(any, 2, NULL, SIZES(1ul << 40, 1ul << 40), NULL), CL_INVALID_GLOBAL_WORK_SIZE);
    EQUAL(launch_shape(fixed, 2, NULL, SIZES(8, 8), SIZES(2, 4)), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(launch_shape(fixed, 2, NULL, SIZES(6, 8), NULL), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(clEnqueueTask(queue, fixed, NO_EVENTS), CL_INVALID_WORK_GROUP_SIZE);
    OK(launch_shape(fixed, 2, NULL, SIZES(8, 8), NULL));
    OK(launch_shape(any, 2, NULL, SIZES(8, 0), NULL));
}

CASE(a_launch_has_its_offset_and_a_chosen_group_size) {
    cl_kernel kernel = kernel_of("kernel void k(global int *out) {\n"
                                 "    out[get_global_id(1) * 400 + get_global_id(0)] = -get_local_size(0);\n"
                                 "}");
    cl_mem out = counting(1200);
    set_buffer(kernel, 0, out);
    OK(launch_shape(kernel, 2, SIZES(100, 2), SIZES(300, 1), NULL));
    EQUAL(int_at(out, 899), 899);
    EQUAL(int_at(out, 900), -150);
    EQUAL(int_at(out, 1199), -150);
}

CASE(a_waiting_launch_keeps_its_arguments) {
    cl_kernel kernel = kernel_of(ADD);
    cl_mem to = counting(4), from = counting(4);
    cl_event gate = MAKE(clCreateUserEvent, context);
    set_buffer(kernel, 0, to);
    set_buffer(kernel, 1, from);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(4), NULL, 1, &gate, NULL));
    set_buffer(kernel, 0, NULL);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(from));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(int_at(to, 3), 6);
}

CASE(overlapping_arguments_are_one_memory) {
    cl_kernel kernel = kernel_of("kernel void k(global int *low, global int *high) {\n"
                                 "    low[32] = 40;\n"
                                 "    high[1] = high[0] + 2;\n"
                                 "}");
    int host[64] = {0};
    cl_mem whole = counting(64);
    cl_mem pairs[2][2] = {{whole, part_of(whole, 0, 128, 8)},
                          {MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 136, host),
                           MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 128, host + 32)}};
    for (int pair = 0; pair < 2; pair++) {
        for (int i = 0; i < 2; i++) set_buffer(kernel, i, pairs[pair][i]);
        OK(launch(kernel, 1));
        EQUAL(int_at(pairs[pair][0], 33), 42);
    }
}

// The first launch overruns a sub-buffer within its parent; the second writes to read-only pages.
CASE(findings_are_out_before_a_crash) {
    static const int sealed[4] = {1, 2, 3, 4};
    cl_kernel kernel = kernel_of(ADD);
    cl_mem whole = counting(64), part = part_of(whole, 0, 0, 16), from = counting(8);
    set_buffer(kernel, 0, part);
    set_buffer(kernel, 1, from);
    OK(launch(kernel, 4));
    OK(launch(kernel, 5));
    EQUAL(int_at(whole, 4), 4);
    cl_mem_flags flags = CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY;
    set_buffer(kernel, 0, MAKE(clCreateBuffer, context, flags, 16, (void *)sealed));
    OK(launch(kernel, 4));
    raise(SIGKILL);
}

CASE(a_launch_that_cannot_be_emulated_is_reported) {
    cl_kernel kernel = kernel_of("kernel void k(global int *out) {\n"
                                 "    __asm__ volatile(\"nop\");\n"
                                 "}");
    cl_mem out = counting(2);
    set_buffer(kernel, 0, out);
    OK(launch(kernel, 1));
    EQUAL(int_at(out, 1), 1);
}

CASE(printf_keeps_its_place_in_stdout) {
    cl_kernel kernel = kernel_of("kernel void k(void) { printf(\"item %d\\n\", (int)get_global_id(0)); }");
    printf("before\n");
    OK(launch(kernel, 2));
    OK(clFinish(queue));
    printf("after\n");
}
