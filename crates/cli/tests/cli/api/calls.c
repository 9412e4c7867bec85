// Wrong calls and ignored failures. Each case is a bug or its correct twin, as `bug` says, and a line that must
// be reported ends with `//~ KIND SEVERITY FRAGMENT`. A case named `fatal_...` may crash a real platform.
#include "rig.h"

static void discarded_launch(void) {
    size_t local = bug ? 100 : 64;
    with_int(fill, a, 1);
    clEnqueueNDRangeKernel(q1, fill, 1, NULL, &all, &local, 0, NULL, NULL); //~ api error CL_INVALID_WORK_GROUP_SIZE
    clEnqueueReadBuffer(q1, a, CL_TRUE, 0, BYTES, host, 0, NULL, NULL);
}

static void overwritten_status(void) {
    with_int(fill, a, 1);
    err = clEnqueueNDRangeKernel(q1, fill, bug ? 4 : 1, NULL, &all, NULL, 0, NULL, NULL); //~ api error overwritten
    err = clFinish(q1);
    CHECK(err);
}

static cl_int launch_in_groups_of(size_t local) {
    return clEnqueueNDRangeKernel(q1, fill, 1, NULL, &all, &local, 0, NULL, NULL); //~ api error was not written
}

// The twin falls back on another size.
static void results_of_a_failed_launch(void) {
    cl_mem result = clCreateBuffer(context, CL_MEM_WRITE_ONLY, BYTES, NULL, &err);
    with_int(fill, result, 1);
    if (launch_in_groups_of(100) != CL_SUCCESS && !bug) CHECK(launch_in_groups_of(64));
    CHECK(clEnqueueReadBuffer(q1, result, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clReleaseMemObject(result));
}

static void fatal_misspelt_kernel(void) {
    cl_kernel kernel = clCreateKernel(program, bug ? "Fill" : "fill", NULL); //~ api error CL_INVALID_KERNEL_NAME
    clSetKernelArg(kernel, 0, sizeof a, &a);
    clSetKernelArg(kernel, 1, sizeof(int), host);
    clEnqueueNDRangeKernel(q1, kernel, 1, NULL, &all, NULL, 0, NULL, NULL);
    clReleaseKernel(kernel);
}

static void host_pointer_without_its_flag(void) {
    cl_mem_flags flags = CL_MEM_READ_ONLY | (bug ? 0 : CL_MEM_COPY_HOST_PTR);
    cl_mem input = clCreateBuffer(context, flags, BYTES, host, &err); //~ api error CL_INVALID_HOST_PTR
    clEnqueueCopyBuffer(q1, input, a, 0, 0, BYTES, 0, NULL, NULL);
    clReleaseMemObject(input);
}

static void fatal_build_that_fails(void) {
    const char *source = bug ? "kernel void k() { oops; }" : "kernel void k() {}";
    cl_program small = clCreateProgramWithSource(context, 1, &source, NULL, &err);
    clBuildProgram(small, 0, NULL, "", NULL, NULL); //~ api error CL_BUILD_PROGRAM_FAILURE
    cl_kernel kernel = clCreateKernel(small, "k", NULL);
    clEnqueueTask(q1, kernel, 0, NULL, NULL);
    clReleaseKernel(kernel);
    CHECK(clReleaseProgram(small));
}

static void times_without_profiling(void) {
    cl_command_queue queue = clCreateCommandQueue(context, device, bug ? 0 : CL_QUEUE_PROFILING_ENABLE, &err);
    cl_event read;
    cl_ulong end;
    CHECK(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, BYTES, host, 0, NULL, &read));
    clGetEventProfilingInfo(read, CL_PROFILING_COMMAND_END, 8, &end, NULL); //~ api warning PROFILING_INFO
    done(read);
    CHECK(clReleaseCommandQueue(queue));
}

static void size_t_for_an_int(void) {
    size_t value = 1;
    CHECK(clSetKernelArg(fill, 0, sizeof a, &a));
    clSetKernelArg(fill, 1, bug ? sizeof value : 4, &value); //~ api error (`value`) of `fill` is given 8 bytes, but its type `int` takes 4
    clEnqueueNDRangeKernel(q1, fill, 1, NULL, &all, NULL, 0, NULL, NULL);
}

// The codes are gathered, and never tested.
static void double_for_an_int(void) {
    double value = 0;
    err = clSetKernelArg(count, 0, sizeof a, &a);
    err |= clSetKernelArg(count, 1, bug ? sizeof value : 4, &value); //~ api error (`step`) of `count`
    err |= clEnqueueTask(q1, count, 0, NULL, NULL);
    err |= clEnqueueReadBuffer(q1, a, CL_TRUE, 0, BYTES, host, 0, NULL, NULL);
}

static void struct_without_its_padding(void) {
    struct { int count; float scale[3]; } packed = {0};
    struct { cl_int count; cl_float3 scale; } padded = {0};
    size_t size = bug ? sizeof packed : sizeof padded;
    clSetKernelArg(shape, 1, size, bug ? (void *)&packed : &padded); //~ api error 16 bytes, but its type `Params` takes 32
}

static void contents_for_a_handle(void) {
    cl_mem handles[N] = {a};
    clSetKernelArg(fill, 0, bug ? BYTES : sizeof a, handles); //~ api error (`out`) of `fill` is given 1024 bytes
}

static void arguments_counted_from_one(void) {
    clSetKernelArg(fill, bug ? 2 : 1, sizeof(int), host); //~ api error the kernel has only 2
}

static void forgotten_argument(void) {
    CHECK(clSetKernelArg(copy, 0, sizeof a, &a));
    CHECK(clSetKernelArg(bug ? peek : copy, 1, sizeof b, &b));
    clEnqueueNDRangeKernel(q1, copy, 1, NULL, &all, NULL, 0, NULL, NULL); //~ api error without argument 1 (`in`)
}

static void offset_with_the_whole_size(void) {
    clEnqueueReadBuffer(q1, a, CL_TRUE, HALF, bug ? BYTES : HALF, host, 0, NULL, NULL); //~ api error bytes 512..1536 of
}

static void rectangle_past_the_last_row(void) {
    size_t origin[] = {0, bug, 0}, zero[] = {0, 0, 0}, region[] = {64, 16, 1};
    clEnqueueWriteBufferRect(q1, a, CL_TRUE, origin, zero, region, 64, 0, 64, 0, host, 0, NULL, NULL); //~ api error has 1024 bytes
}

// The program notices, and goes on another way.
static void refused_sub_buffer(void) {
    cl_buffer_region region = {HALF, bug ? BYTES : HALF};
    cl_mem part = clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err); //~ api warning asks for bytes
    if (err == CL_SUCCESS) CHECK(clReleaseMemObject(part));
    CHECK(clEnqueueReadBuffer(q1, a, CL_TRUE, HALF, HALF, host, 0, NULL, NULL));
}

static void leak_in_a_loop(void) {
    for (int step = 0; step < 5; step++) {
        cl_mem scratch = clCreateBuffer(context, 0, BYTES, NULL, &err); //~ api note 5 buffers
        cl_event written;
        CHECK(clEnqueueWriteBuffer(q1, scratch, CL_TRUE, 0, BYTES, host, 0, NULL, &written)); //~ api note 5 events
        if (!bug) CHECK(clReleaseMemObject(scratch) | clReleaseEvent(written));
    }
}

// Correct either way: probes, a retry, handles that come from queries, and clean-up of what may not exist.
static void failures_that_are_handled(void) {
    cl_uint found = 0;
    char text[8];
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 0, NULL, &found);
    if (clGetDeviceInfo(device, 0x4000, sizeof text, text, NULL) != CL_SUCCESS) text[0] = 0;
    (void)clGetDeviceInfo(device, 0x4001, sizeof text, text, NULL);
    cl_kernel tuned = clCreateKernel(program, "fill_tuned", NULL);
    if (!tuned) tuned = clCreateKernel(program, "fill", NULL);
    cl_mem huge = clCreateBuffer(context, 0, (size_t)1 << 60, NULL, &err);
    with_int(tuned, a, 1);
    for (size_t local = 1 << 20; local; local /= 4) {
        err = clEnqueueNDRangeKernel(q1, tuned, 1, NULL, &all, &local, 0, NULL, NULL);
        if (err == CL_SUCCESS) break;
    }
    clReleaseMemObject(huge);
    CHECK(clReleaseKernel(tuned));

    cl_buffer_region region = {0, HALF};
    cl_mem whole = zeros(), part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    CHECK(clReleaseMemObject(whole));
    CHECK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, NULL));
    CHECK(clEnqueueReadBuffer(q1, whole, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clReleaseMemObject(part));
}

// Correct either way: an error path that drains and releases what was never created.
static void giving_up(void) {
    cl_command_queue queue = clCreateCommandQueue(context, device, 1 << 20, &err);
    if (err != CL_SUCCESS) goto end;
    CHECK(clEnqueueReadBuffer(queue, a, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
end:
    puts("giving up");
    clFinish(queue);
    clReleaseCommandQueue(queue);
    CHECK(clEnqueueReadBuffer(q1, a, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
}

static void fatal_temporary_argument(void) {
    cl_mem temporary = zeros();
    with_buffer(copy, a, temporary);
    if (bug) clReleaseMemObject(temporary);
    clEnqueueNDRangeKernel(q1, copy, 1, NULL, &all, NULL, 0, NULL, NULL); //~ api error (`temporary`), which was released
    if (!bug) clReleaseMemObject(temporary);
}

static void fatal_read_after_release(void) {
    cl_mem result = zeros();
    if (!bug) CHECK(clRetainMemObject(result));
    CHECK(clReleaseMemObject(result));
    clEnqueueReadBuffer(q1, result, CL_TRUE, 0, BYTES, host, 0, NULL, NULL); //~ api error which has been released
    if (!bug) CHECK(clReleaseMemObject(result));
}

static void fatal_wait_for_a_released_event(void) {
    cl_event read;
    CHECK(clEnqueueReadBuffer(q1, a, CL_TRUE, 0, BYTES, host, 0, NULL, &read));
    if (bug) done(read);
    clWaitForEvents(1, &read); //~ api error is given event
    if (!bug) done(read);
}

static void fatal_copied_handle(void) {
    cl_mem first = zeros(), second = first;
    if (!bug) CHECK(clRetainMemObject(second));
    CHECK(clReleaseMemObject(first));
    clReleaseMemObject(second); //~ api error released once too often
}

int main(int argc, char **argv) {
    static const struct Case cases[] = {
        CASE(discarded_launch),
        CASE(overwritten_status),
        CASE(results_of_a_failed_launch),
        CASE(fatal_misspelt_kernel),
        CASE(host_pointer_without_its_flag),
        CASE(fatal_build_that_fails),
        CASE(times_without_profiling),
        CASE(size_t_for_an_int),
        CASE(double_for_an_int),
        CASE(struct_without_its_padding),
        CASE(contents_for_a_handle),
        CASE(arguments_counted_from_one),
        CASE(forgotten_argument),
        CASE(offset_with_the_whole_size),
        CASE(rectangle_past_the_last_row),
        CASE(refused_sub_buffer),
        CASE(leak_in_a_loop),
        CASE(failures_that_are_handled),
        CASE(giving_up),
        CASE(fatal_temporary_argument),
        CASE(fatal_read_after_release),
        CASE(fatal_wait_for_a_released_event),
        CASE(fatal_copied_handle),
    };
    return run_cases(cases, argc, argv);
}
