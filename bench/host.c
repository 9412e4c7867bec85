// usage: host SOURCE KERNEL N LAUNCHES float|uint
//
// Launches a kernel of kernels.cl on the first platform.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "host.h"

int main(int argc, char **argv) {
    if (argc != 6) return 2;
    const char *source = argv[1];
    cl_uint n = atol(argv[3]);
    int launches = atoi(argv[4]);
    size_t global = n, local = 256, bytes = n * sizeof(float);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, argv[2], &status);
    CHECK(status);

    Word *host = input(n);
    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, host, &status);
    CHECK(status);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    CHECK(status);
    CHECK(clSetKernelArg(kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 1, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 2, sizeof n, &n));

    double seconds[launches];
    memset(host, 0, bytes);
    for (int launch = 0; launch < launches; launch++) {
        CHECK(clEnqueueWriteBuffer(queue, out, CL_TRUE, 0, bytes, host, 0, NULL, NULL));
        double start = now();
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        CHECK(clFinish(queue));
        seconds[launch] = now() - start;
    }
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, host, 0, NULL, NULL));
    report(host, n, argv[5], seconds, launches);

    clReleaseMemObject(out);
    clReleaseMemObject(in);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
