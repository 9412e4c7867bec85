// usage: host SOURCE KERNEL N LAUNCHES float|uint
//
// Launches a kernel of kernels.cl on the first platform. It prints a checksum of the output, the process's peak memory
// in KiB, and the seconds that each launch took.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(status) check(status, __LINE__)

static void check(cl_int status, int line) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "host.c:%d: OpenCL error %d\n", line, status);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Not getrusage, whose figure can be that of the process that started this one.
static long peak_kib(void) {
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kib);
    return kib;
}

int main(int argc, char **argv) {
    if (argc != 6) return 2;
    const char *source = argv[1];
    cl_uint n = atol(argv[3]);
    int launches = atoi(argv[4]), integers = strcmp(argv[5], "uint") == 0;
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

    union { float real; cl_uint whole; } *host = malloc(bytes);
    cl_ulong random = 1;
    for (size_t i = 0; i < n; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        host[i].real = (random >> 40) / 16777216.0f;
    }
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

    // Weighted, so that right values in wrong places show.
    double checksum = 0;
    for (size_t i = 0; i < n; i++) checksum += (1 + i % 256) * (integers ? (double)host[i].whole : host[i].real);
    printf("%.17g %ld", checksum, peak_kib());
    for (int launch = 0; launch < launches; launch++) printf(" %.9f", seconds[launch]);
    printf("\n");

    clReleaseMemObject(out);
    clReleaseMemObject(in);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
