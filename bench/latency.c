// Prints the seconds that a build takes, then those of one launch of one small group with its wait.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "host.h"

enum { LAUNCHES = 20000 };

static const char *source = "kernel void small(global float *x) { x[get_global_id(0)] += 1; }\n";

#define MADE(call) ({ __auto_type made = call; CHECK(status); made; })

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    cl_command_queue queue = MADE(clCreateCommandQueue(context, device, 0, &status));
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    double start = now();
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    printf("%.9f", now() - start);

    size_t items = 64;
    cl_mem x = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, items * sizeof(Word), input(items), &status));
    cl_kernel small = MADE(clCreateKernel(program, "small", &status));
    CHECK(clSetKernelArg(small, 0, sizeof x, &x));
    // The first launch is not measured.
    for (int launch = -1; launch < LAUNCHES; launch++) {
        if (launch == 0) start = now();
        CHECK(clEnqueueNDRangeKernel(queue, small, 1, NULL, &items, &items, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    printf(" %.9f\n", (now() - start) / LAUNCHES);
}
