// Multiplies two 1024 x 1024 matrices with CLBlast, as its benchmark client does, which Debian does not package:
// once to warm up and ten times more. Prints a checksum.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, RUNS = 11 };

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int error = clGetPlatformIDs(1, &platform, NULL);
    if (error || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    static float values[N * N];
    cl_mem matrices[3];
    for (int which = 0; which < 3; which++) {
        for (int i = 0; i < N * N; i++) values[i] = drand48() - 0.5;
        matrices[which] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    }
    for (int run = 0; run < RUNS; run++) {
        error |= CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, N, N, N, 2, matrices[0], 0,
                              N, matrices[1], 0, N, 2, matrices[2], 0, N, &queue, NULL);
        error |= clFinish(queue);
    }
    error |= clEnqueueReadBuffer(queue, matrices[2], CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    double sum = 0;
    for (int i = 0; i < N * N; i++) sum += values[i];
    printf("%a\n", sum);
    return error != 0;
}
