// An ordinary OpenCL program, which knows nothing of warptape. Its kernel, smooth.cl, reads one element too far.
// Run it from the repository's root.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, GROUP = 64 };

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "smooth: cannot %s: OpenCL error %d\n", what, status);
    exit(1);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL), "name the platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");

    const char *source = "#include \"examples/smooth.cl\"\n";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "-I .", NULL, NULL), "build examples/smooth.cl");
    cl_kernel kernel = clCreateKernel(program, "smooth", &status);
    check(status, "create the kernel");

    float values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = i % 10;
    cl_mem samples = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
    check(status, "create the input");
    cl_mem means = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof values, NULL, &status);
    check(status, "create the output");

    cl_int count = COUNT;
    size_t local = GROUP, global = (COUNT + GROUP - 1) / GROUP * GROUP;
    check(clSetKernelArg(kernel, 0, sizeof samples, &samples), "set an argument");
    check(clSetKernelArg(kernel, 1, sizeof means, &means), "set an argument");
    check(clSetKernelArg(kernel, 2, sizeof count, &count), "set an argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, means, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL), "read the result");
    printf("smoothed %d samples on %s: %.2f %.2f %.2f ...\n", COUNT, name, values[0], values[1], values[2]);

    clReleaseMemObject(means);
    clReleaseMemObject(samples);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
