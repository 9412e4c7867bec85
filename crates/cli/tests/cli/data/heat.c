// Heat spreads over a square, one launch a step. Words of the form NAME=NUMBER make two runs differ.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *SOURCE =
    "// </script><img src=x onerror=\"document.title='broken'\"> <!-- \x1b[31m =cmd()\n"
    "kernel void spread(global float *next, global const float *now, int step) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0), i = y * side + x;\n"
    "    float around = now[y * side + max(x - 1, 0)] + now[y * side + min(x + 1, side - 1 + OVERRUN)]\n"
    "                 + now[max(y - 1, 0) * side + x] + now[min(y + 1, side - 1) * side + x];\n"
    "    next[i] = (0.2f * now[i] + 0.2f * around) * (step == NOISE ? 1.0000002f : 1.0f);\n"
    "    if (step == FAULT && i == 37)\n"
    "        next[i] += 1; // \x1b[2J\n"
    "    if (step == POISON && i == 37) next[i] = NAN;\n"
    "}\n"
    "kernel void sample(global int *counts, global const float *now) { counts[0] = now[0] > 0; }\n"
    "kernel void accrue(global int *counts) { counts[1] += 1; }\n"
    "kernel void idle(global float *now) {}\n"
    "kernel void chase(global ulong *table, int add) { *(global int *)table[0] += add; table[1] = table[0] + 4; }\n";

static char **words;

static int number(const char *name, int otherwise) {
    for (char **word = words; *word; word++)
        if (!strncmp(*word, name, strlen(name)) && (*word)[strlen(name)] == '=') return atoi(strchr(*word, '=') + 1);
    return otherwise;
}

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static void launch(cl_kernel kernel, int dimensions, size_t side, cl_mem first, cl_mem second) {
    size_t global[] = {side, side};
    if (first) clSetKernelArg(kernel, 0, sizeof first, &first);
    if (second) clSetKernelArg(kernel, 1, sizeof second, &second);
    if (clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, NULL, 0, NULL, NULL)) exit(9);
}

// Pointers in memory, which lie elsewhere when `shift` is given.
static void chase(void) {
    cl_kernel kernel = clCreateKernel(program, "chase", NULL);
    if (number("shift", 0)) clSVMAlloc(context, 0, 4096, 0);
    int *cells = clSVMAlloc(context, 0, 64, 0), add = number("chase", 0), zeros[16] = {0};
    void **table = clSVMAlloc(context, 0, 16, 0), *entries[2] = {cells + 2};
    clEnqueueSVMMemcpy(queue, 1, cells, zeros, 64, 0, NULL, NULL);
    clEnqueueSVMMemcpy(queue, 1, table, entries, 16, 0, NULL, NULL);
    clSetKernelArgSVMPointer(kernel, 0, table);
    clSetKernelArg(kernel, 1, sizeof add, &add);
    launch(kernel, 1, 1, NULL, NULL);
}

int main(int argc, char **argv) {
    words = argv + 1;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    char options[200];
    sprintf(options, "-DFAULT=%d -DNOISE=%d -DPOISON=%d -DOVERRUN=%d", number("fault", 0), number("noise", 0),
            number("poison", 0), number("overrun", 0));
    if (clBuildProgram(program, 0, NULL, options, NULL, NULL)) return 9;
    if (number("chase", 0)) return chase(), clFinish(queue);
    cl_kernel spread = clCreateKernel(program, "spread", NULL), sample = clCreateKernel(program, "sample", NULL);

    int side = number("side", 8), step = 0;
    size_t bytes = sizeof(float) * side * side;
    float *plate = malloc(bytes), hot = 50;
    for (int i = 0; i < side * side; i++) plate[i] = i % side + 10 * (i / side % 16 < 8);
    if (number("warm", 0)) {
        cl_mem cold = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, calloc(bytes, 1), NULL);
        cl_mem spare = clCreateBuffer(context, 0, bytes, NULL, NULL);
        clSetKernelArg(spread, 2, sizeof step, &(int){-1});
        for (int i = 0; i < 2; i++) launch(spread, 2, side, spare, cold);
        launch(clCreateKernel(program, "idle", NULL), 1, 1, spare, NULL);
    }
    cl_mem d_even = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, plate, NULL);
    cl_mem d_odd = clCreateBuffer(context, 0, bytes, NULL, NULL);
    for (step = 1; step <= number("steps", 3); step++) {
        cl_mem now = step % 2 ? d_even : d_odd, next = step % 2 ? d_odd : d_even;
        if (step == number("upload", 0)) clEnqueueWriteBuffer(queue, now, 1, 20, 4, &hot, 0, NULL, NULL);
        clSetKernelArg(spread, 2, sizeof step, &step);
        launch(spread, 2, side, next, now);
    }
    // Only its first element is ever written. The others hold what the memory held.
    if (number("sample", 0)) {
        cl_mem d_counts = clCreateBuffer(context, 0, 4096, NULL, NULL);
        for (int i = 0; i < 2; i++) launch(sample, 1, 1, d_counts, d_even);
        if (number("accrue", 0)) launch(clCreateKernel(program, "accrue", NULL), 1, 1, d_counts, NULL);
    }
    return clEnqueueReadBuffer(queue, step % 2 ? d_even : d_odd, 1, 0, bytes, plate, 0, NULL, NULL);
}
