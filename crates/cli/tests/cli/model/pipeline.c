// A program with something of everything that the model shows. Its arguments are words:
//   a number   the turns of its loop
//   threads    the turns are made by four threads at once
//   crash      it dies after the loop
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void warptape_mark(const char *text, int after) __attribute__((weak));

enum { N = 64, BYTES = N * sizeof(int) };

// No parameter is const and all the buffers are READ_WRITE, so only the code tells who reads and who writes.
static const char *source =
    "void put(global int *to, int value) { *to = value; }\n"
    "kernel void add(global int *a, global int *b, global int *sum) {\n"
    "    int i = get_global_id(0);\n"
    "    put(sum + i, a[i] + b[i]);\n"
    "}\n"
    "kernel void twice(global int *data) { data[get_global_id(0)] *= 2; }\n"
    "kernel void idle(global int *never) {}\n";

static cl_context context;
static cl_command_queue queue;
static cl_kernel twice;
static const size_t items = N;
static int turns = 3;

static cl_mem make(size_t size) {
    return clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
}

static void step(void) {
    clEnqueueNDRangeKernel(queue, twice, 1, NULL, &items, NULL, 0, NULL, NULL); // LAUNCH TWICE
    clFinish(queue);
}

static void *loop(void *unused) {
    for (int turn = 0; turn < turns; turn++)
        step();
    return unused;
}

int main(int argc, char **argv) {
    int threads = 0, crash = 0, host[N];
    for (int i = 1; i < argc; i++) {
        threads |= !strcmp(argv[i], "threads");
        crash |= !strcmp(argv[i], "crash");
        turns = atoi(argv[i]) ? atoi(argv[i]) : turns;
    }
    for (int i = 0; i < N; i++)
        host[i] = i;

    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel add = clCreateKernel(program, "add", NULL); // CREATE ADD
    twice = clCreateKernel(program, "twice", NULL);
    cl_kernel idle = clCreateKernel(program, "idle", NULL);

    cl_mem d_a = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem d_b = make(BYTES);
    cl_mem d_sum = make(BYTES);
    cl_mem spare = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);

    cl_event sent[2];
    clEnqueueWriteBuffer(queue, d_a, CL_FALSE, 0, BYTES, host, 0, NULL, &sent[0]);
    clEnqueueWriteBuffer(queue, d_b, CL_FALSE, 0, BYTES, host, 0, NULL, &sent[1]); // WRITE B
    clSetKernelArg(add, 0, sizeof d_a, &d_a);
    clSetKernelArg(add, 1, sizeof d_b, &d_b);
    clSetKernelArg(add, 2, sizeof d_sum, &d_sum);
    clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 2, sent, NULL); // LAUNCH ADD
    clSetKernelArg(twice, 0, sizeof d_sum, &d_sum);

    if (warptape_mark)
        warptape_mark("doubling", 0);
    pthread_t others[3];
    for (int i = 0; i < 3 * threads; i++)
        pthread_create(&others[i], NULL, loop, NULL);
    loop(NULL);
    for (int i = 0; i < 3 * threads; i++)
        pthread_join(others[i], NULL);
    if (warptape_mark)
        warptape_mark("doubling", 1);
    if (crash)
        abort();

    clEnqueueReadBuffer(queue, d_sum, CL_TRUE, BYTES, BYTES, host, 0, NULL, NULL); // Past the end.
    clEnqueueReadBuffer(queue, d_sum, CL_TRUE, 0, BYTES, host, 0, NULL, NULL);
    printf("result %d\n", host[1]);

    // `spare` leaks.
    (void)spare;
    clReleaseEvent(sent[0]);
    clReleaseEvent(sent[1]);
    clReleaseMemObject(d_a);
    clReleaseMemObject(d_b);
    clReleaseMemObject(d_sum);
    clReleaseKernel(add);
    clReleaseKernel(twice);
    clReleaseKernel(idle);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
