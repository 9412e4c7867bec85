// Times some of CLBlast's routines, which choose their own kernels for each device. Prints a line for each: its name, a
// checksum of its output, and the least seconds of three calls after a first. Arguments choose among them.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include "host.h"

enum { SIDE = 4096, ALL = SIDE * SIDE, N = 1024, CALLS = 4 };

static cl_command_queue queue;
static cl_mem a, b, out;

#define ROWS CLBlastLayoutRowMajor
#define PLAIN CLBlastTransposeNo
#define ROUTINES(X)                                                                                                    \
    X(SAXPY, Saxpy, ALL, 2, a, 0, 1, out, 0, 1)                                                                        \
    X(SDOT, Sdot, ALL, out, 0, a, 0, 1, b, 0, 1)                                                                       \
    X(SGEMV, Sgemv, ROWS, PLAIN, SIDE, SIDE, 2, a, 0, SIDE, b, 0, 1, 0, out, 0, 1)                                     \
    X(SGER, Sger, ROWS, SIDE, SIDE, 2, a, 0, 1, b, 0, 1, out, 0, SIDE)                                                 \
    X(SOMATCOPY, Somatcopy, ROWS, CLBlastTransposeYes, SIDE, SIDE, 2, a, 0, SIDE, out, 0, SIDE)                        \
    X(SGEMM, Sgemm, ROWS, PLAIN, PLAIN, N, N, N, 2, a, 0, N, b, 0, N, 0, out, 0, N)                                    \
    X(CGEMM, Cgemm, ROWS, PLAIN, PLAIN, 500, 500, 500, (cl_float2){{2, 1}}, a, 0, N, b, 0, N, (cl_float2){0}, out, 0, N) \
    X(SSYRK, Ssyrk, ROWS, CLBlastTriangleUpper, PLAIN, N, N, 2, a, 0, N, 0, out, 0, N)

#define DEFINE(name, function, ...) static int name(void) { return CLBlast##function(__VA_ARGS__, &queue, NULL); }
ROUTINES(DEFINE)
#define LIST(name, ...) {#name, name},
static const struct { const char *name; int (*call)(void); } routines[] = {ROUTINES(LIST)};

int main(int count, char **chosen) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    Word *values = input(ALL + 1), *results = input(ALL);
    size_t bytes = ALL * sizeof(Word);
    a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, NULL);
    b = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values + 1, NULL);
    out = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);

    for (size_t which = 0; which < sizeof routines / sizeof *routines; which++) {
        int wanted = count == 1;
        for (int at = 1; at < count; at++) wanted |= strcmp(chosen[at], routines[which].name) == 0;
        if (!wanted) continue;
        CHECK(clEnqueueFillBuffer(queue, out, &(float){0}, sizeof(float), 0, bytes, 0, NULL, NULL));
        double least = 1e9, checksum = 0;
        for (int call = 0; call < CALLS; call++) {
            double start = now();
            CHECK(routines[which].call());
            CHECK(clFinish(queue));
            double seconds = now() - start;
            if (call > 0 && seconds < least) least = seconds;
        }
        CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, results, 0, NULL, NULL));
        for (size_t i = 0; i < ALL; i++) checksum += (1 + i % 256) * (double)results[i].real;
        printf("%s %.17g %.6f\n", routines[which].name, checksum, least);
    }
    CHECK(CLBlastClearCache());
    CHECK(clReleaseMemObject(a) | clReleaseMemObject(b) | clReleaseMemObject(out));
    CHECK(clReleaseCommandQueue(queue) | clReleaseContext(context));
}
