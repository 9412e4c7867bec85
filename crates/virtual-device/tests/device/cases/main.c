#include "case.h"
#include <dlfcn.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

void equal(long long got, long long wanted, const char *what, const char *file, int line) {
    if (got == wanted) return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, what, got, wanted);
    abort();
}

cl_mem counting(size_t count) {
    int values[count];
    for (size_t i = 0; i < count; i++) values[i] = i;
    return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof values, values);
}

cl_mem part_of(cl_mem buffer, cl_mem_flags flags, size_t origin, size_t size) {
    return MAKE(clCreateSubBuffer, buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, SIZES(origin, size));
}

int int_at(cl_mem buffer, size_t index) {
    int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, NO_EVENTS));
    return value;
}

cl_int status_of(cl_event event) {
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

cl_program program_of(const char *source) {
    return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

cl_kernel kernel_of(const char *source) {
    cl_program program = program_of(source);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    fputs(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), stderr);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer) {
    OK(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
}

cl_int launch(cl_kernel kernel, size_t items) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, NO_EVENTS);
}

int main(int argc, char **argv) {
    // A case that hangs must fail.
    alarm(120);
    EQUAL(argc, 2);
    void (*run)(void) = dlsym(RTLD_DEFAULT, argv[1]);
    CHECK(run);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, device, 0);
    run();
}
