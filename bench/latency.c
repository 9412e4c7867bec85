// Prints the seconds that a build takes, then those of one launch of one small group with its wait, then those of a
// 1024 x 1024 x 1024 matrix product in tiles of 16 x 16.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "host.h"

enum { N = 1024, LAUNCHES = 20000 };

static const char *source =
    "kernel void small(global float *x) { x[get_global_id(0)] += 1; }\n"
    "kernel void product(global const float *a, global const float *b, global float *c, int n) {\n"
    "    local float left[16][16], right[16][16];\n"
    "    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);\n"
    "    float sum = 0;\n"
    "    for (int tile = 0; tile < n; tile += 16) {\n"
    "        left[y][x] = a[row * n + tile + x];\n"
    "        right[y][x] = b[(tile + y) * n + column];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    c[row * n + column] = sum;\n"
    "}\n";

#define MADE(call) ({ __auto_type made = call; CHECK(status); made; })

// The mean time of launches that follow `unmeasured` others.
static double timed(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, size_t global, size_t local,
                    int unmeasured, int count) {
    double start = 0;
    for (int launch = -unmeasured; launch < count; launch++) {
        if (launch == 0) start = now();
        size_t globals[] = {global, global}, locals[] = {local, local};
        CHECK(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, globals, locals, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    return (now() - start) / count;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status, n = N;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    cl_command_queue queue = MADE(clCreateCommandQueue(context, device, 0, &status));
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    double start = now();
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    printf("%.9f", now() - start);

    Word *a = input(N * N), *c = input(N * N);
    size_t bytes = N * N * sizeof(Word);
    cl_mem x = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64 * sizeof(Word), a, &status));
    cl_mem in = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, a, &status));
    cl_mem out = MADE(clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status));
    cl_kernel small = MADE(clCreateKernel(program, "small", &status));
    CHECK(clSetKernelArg(small, 0, sizeof x, &x));
    printf(" %.9f", timed(queue, small, 1, 64, 64, 1, LAUNCHES));

    cl_kernel product = MADE(clCreateKernel(program, "product", &status));
    CHECK(clSetKernelArg(product, 0, sizeof in, &in));
    CHECK(clSetKernelArg(product, 1, sizeof in, &in));
    CHECK(clSetKernelArg(product, 2, sizeof out, &out));
    CHECK(clSetKernelArg(product, 3, sizeof n, &n));
    printf(" %.9f\n", timed(queue, product, 2, N, 16, 0, 1));
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, c, 0, NULL, NULL));
    for (int row = 0; row < N; row++) {
        double wanted = 0;
        for (int k = 0; k < N; k++) wanted += (double)a[row * N + k].real * a[k * N + N - 1 - row].real;
        CHECK(!(c[row * N + N - 1 - row].real > 0.9999 * wanted && c[row * N + N - 1 - row].real < 1.0001 * wanted));
    }
}
