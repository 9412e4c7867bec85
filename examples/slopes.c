// The program of the debugger's tutorial: the slopes of x * x should be the odd numbers, and some are not.
// Run it from the repository's root.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { COUNT = 256, GROUP = 64 };

static cl_int launch(cl_command_queue queue, cl_program program, const char *name, cl_mem in, cl_mem out, size_t global,
                     size_t local) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    cl_int status = clSetKernelArg(kernel, 0, sizeof in, &in) | clSetKernelArg(kernel, 1, sizeof out, &out) |
                    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    return status | clReleaseKernel(kernel);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const char *source = "#include \"examples/slopes.cl\"\n";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);

    cl_int values[COUNT + 1];
    for (int i = 0; i <= COUNT; i++) values[i] = i;
    cl_mem xs = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof values, NULL, NULL);
    cl_mem heights = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof values, NULL, NULL);
    cl_mem slopes = clCreateBuffer(context, CL_MEM_WRITE_ONLY, COUNT * sizeof(cl_int), NULL, NULL);
    if (clBuildProgram(program, 1, &device, "-I .", NULL, NULL) ||
        clEnqueueWriteBuffer(queue, xs, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL) ||
        launch(queue, program, "square", xs, heights, COUNT + 1, 1) ||
        launch(queue, program, "slope", heights, slopes, COUNT, GROUP) ||
        clEnqueueReadBuffer(queue, slopes, CL_TRUE, 0, COUNT * sizeof(cl_int), values, 0, NULL, NULL)) {
        fprintf(stderr, "slopes: an OpenCL call has failed\n");
        return 1;
    }
    for (int i = 0; i < COUNT; i++)
        if (values[i] != 2 * i + 1) printf("slopes[%d] is %d, and should be %d\n", i, values[i], 2 * i + 1);

    clReleaseMemObject(slopes);
    clReleaseMemObject(heights);
    clReleaseMemObject(xs);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
