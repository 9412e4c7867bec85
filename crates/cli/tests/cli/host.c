// usage: host SOURCE ACTION...
//
// Builds SOURCE, whose kernel `k(global int *)` gets a buffer of 64 zeros and 64 work-items in groups of 16, and then
// takes the actions in order.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    cl_platform_id platform;
    cl_device_id device;
    cl_uint platforms;
    if (clGetPlatformIDs(1, &platform, &platforms) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 90;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&argv[1], NULL, NULL);
    cl_int status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (status != CL_SUCCESS) {
        char log[4096] = "";
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        printf("build failed with %d\n%s", status, log);
        clReleaseProgram(program);
        clReleaseCommandQueue(queue);
        clReleaseContext(context);
        return 91;
    }
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    // The buffer lies in the middle of the host's own array, where an overrun would show.
    static _Alignas(128) int memory[3][64];
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof memory[1], memory[1], NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    size_t global = 64, local = 16;

    for (char **action = argv + 2; *action; action++) {
        int number = 1;
        sscanf(*action, "%*[a-z]=%d", &number);
#define IS(name) (strncmp(*action, name, strlen(name)) == 0)
        if (IS("launch")) {
            while (number-- > 0) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
            clFinish(queue);
        } else if (IS("print")) {
            int values[64], outside = 0;
            clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
            for (int i = 0; i < 64; i++) printf("%d ", values[i]), outside |= memory[0][i] | memory[2][i];
            printf(outside ? "and the host's memory has changed\n" : "\n");
        } else if (IS("platforms")) {
            char name[256];
            clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
            printf("%u %s\n", platforms, name);
        } else if (IS("detach")) {
            if (chdir("/") != 0) return 92;
            for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
        } else if (IS("fork")) {
            if (fork() != 0) wait(NULL);
        } else if (IS("raise")) {
            raise(number);
        } else {
            return 93;
        }
    }
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
