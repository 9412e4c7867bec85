// What the cases share: a context, two queues, an out-of-order queue, and a few kernels.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, __LINE__)
enum { N = 256, BYTES = N * sizeof(int), HALF = BYTES / 2 };

static const char *SOURCE =
    "typedef struct { int count; float3 scale; } Params;\n"
    "kernel void fill(global int *out, int value) { out[get_global_id(0)] = value; }\n"
    "kernel void copy(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }\n"
    "kernel void peek(global int *out, global int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }\n"
    "kernel void every(global int *out, int first) { out[2 * get_global_id(0) + first] = 1; }\n"
    "kernel void count(global int *out, int step) { atomic_add(out, step); }\n"
    "kernel void shape(global int *out, Params params) { out[get_global_id(0)] = params.count; }\n";

static int bug;
static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_command_queue q1, q2, loose;
static cl_kernel fill, copy, peek, every, count, shape;
static cl_mem a, b;
static int host[N], other[N];
static const size_t all = N, half = N / 2;
static cl_int err;

static void check(cl_int code, int line) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "error %d at line %d\n", code, line);
        exit(9);
    }
}

static cl_mem zeros(void) {
    static int none[N];
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, none, &err);
    CHECK(err);
    return buffer;
}

static void with_int(cl_kernel kernel, cl_mem out, int value) {
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof value, &value));
}

static void with_buffer(cl_kernel kernel, cl_mem out, cl_mem in) {
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof in, &in));
}

static void done(cl_event event) { CHECK(clReleaseEvent(event)); }

#define CASE(name) {#name, name}
struct Case {
    const char *name;
    void (*run)(void);
};

// usage: PROGRAM bug|twin CASE...
static int run_cases(const struct Case *cases, int argc, char **argv) {
    cl_platform_id platform;
    bug = !strcmp(argv[1], "bug");
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &err);
    q1 = clCreateCommandQueue(context, device, 0, &err);
    q2 = clCreateCommandQueue(context, device, 0, &err);
    loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &err);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &err);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_command_queue queues[] = {q1, q2, loose};
    cl_kernel *kernels[] = {&fill, &copy, &peek, &every, &count, &shape};
    const char *names[] = {"fill", "copy", "peek", "every", "count", "shape"};
    for (int word = 2; word < argc; word++) {
        const struct Case *wanted = cases;
        while (strcmp(wanted->name, argv[word])) wanted++;
        for (int i = 0; i < 6; i++) *kernels[i] = clCreateKernel(program, names[i], &err);
        a = zeros();
        b = zeros();
        wanted->run();
        for (int i = 0; i < 3; i++) CHECK(clFinish(queues[i]));
        for (int i = 0; i < 6; i++) CHECK(clReleaseKernel(*kernels[i]));
        CHECK(clReleaseMemObject(a));
        CHECK(clReleaseMemObject(b));
    }
    for (int i = 0; i < 3; i++) CHECK(clReleaseCommandQueue(queues[i]));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
    return 0;
}
