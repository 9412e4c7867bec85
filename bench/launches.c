// usage: launches COUNT READ CHANGED
//
// Launches a kernel COUNT times. Each launch is given a buffer of READ bytes of noise that never changes, and fills
// one of CHANGED bytes with new noise. Prints a checksum, and the process's peak size in KiB.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static const char *source = "kernel void stir(global uint *out, global const uint *in) {\n"
                            "    uint i = get_global_id(0), x = (out[i] + in[i % 16] + i) * 2654435761u;\n"
                            "    out[i] = (x ^ x >> 15) * 2246822519u;\n"
                            "}";

int main(int count, char **words) {
    if (count != 4) return 2;
    size_t launches = atol(words[1]), read = atol(words[2]), changed = atol(words[3]), items = changed / 4;
    unsigned *noise = malloc(read), sum = 0;
    for (size_t i = 0; i < read / 4; i++) noise[i] = random() << 8 ^ random();

    cl_platform_id platform;
    cl_device_id device;
    cl_int error = clGetPlatformIDs(1, &platform, NULL);
    if (error || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    error |= clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "stir", NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, changed, calloc(changed, 1), NULL);
    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, read, noise, NULL);
    error |= clSetKernelArg(kernel, 0, sizeof out, &out) | clSetKernelArg(kernel, 1, sizeof in, &in);
    for (size_t launch = 1; launch <= launches; launch++) {
        error |= clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
        // Otherwise the platform's own queue grows with the run.
        if (launch % 100 == 0) error |= clFinish(queue);
    }
    error |= clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%08x %ld\n", sum, usage.ru_maxrss);
    return error != 0;
}
