// usage: uninit HOW
//
// Gives values to the first 48 of a new buffer's 64 elements in the way that HOW names, and then uses those 48, and then
// all 64.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

static const char *SOURCE =
    "kernel void set(global int *to) { to[get_global_id(0)] = 1; }\n"
    "kernel void move(global int *to, global int *from) { to[get_global_id(0)] = from[get_global_id(0)]; }\n"
    "kernel void use(global int *to, global int *from) { to[get_global_id(0)] = 2 * from[get_global_id(0)]; }\n";

static cl_command_queue queue;
static cl_program program;

static void launch(const char *name, size_t size, cl_mem to, cl_mem from) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    clSetKernelArg(kernel, 0, sizeof to, &to);
    if (from) clSetKernelArg(kernel, 1, sizeof from, &from);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
    clFinish(queue);
    clReleaseKernel(kernel);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    if (argc != 2 || clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 90;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 91;
    int ones[64];
    for (int i = 0; i < 64; i++) ones[i] = 1;
    size_t all = sizeof ones, part = 48 * sizeof *ones;
    cl_mem data = clCreateBuffer(context, 0, all, NULL, NULL), other = clCreateBuffer(context, 0, all, NULL, NULL);

#define IS(name) (strcmp(argv[1], name) == 0)
    if (IS("write")) {
        clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, part, ones, 0, NULL, NULL);
    } else if (IS("rows")) {
        size_t origin[3] = {0}, region[3] = {part / 3, 3, 1};
        clEnqueueWriteBufferRect(queue, data, CL_TRUE, origin, origin, region, 0, 0, 0, 0, ones, 0, NULL, NULL);
    } else if (IS("fill")) {
        clEnqueueFillBuffer(queue, data, ones, sizeof *ones, 0, part, 0, NULL, NULL);
    } else if (IS("map")) {
        void *seen = clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_READ, 0, all, 0, NULL, NULL, NULL);
        clEnqueueUnmapMemObject(queue, data, seen, 0, NULL, NULL);
        void *mapped = clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_WRITE, 0, part, 0, NULL, NULL, NULL);
        clEnqueueUnmapMemObject(queue, data, memcpy(mapped, ones, part), 0, NULL, NULL);
    } else if (IS("launch")) {
        launch("set", 48, data, NULL);
    } else if (IS("part")) {
        cl_buffer_region region = {0, part};
        cl_mem start = clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        launch("set", 48, start, NULL);
        clReleaseMemObject(start);
    } else {
        // A copy takes away the values that were there.
        clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, all, ones, 0, NULL, NULL);
        clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, part, ones, 0, NULL, NULL);
        if (IS("copy")) clEnqueueCopyBuffer(queue, other, data, 0, 0, all, 0, NULL, NULL);
        else launch("move", 64, data, other);
    }
    launch("use", 48, other, data);
    launch("use", 64, other, data);
    clReleaseMemObject(data);
    clReleaseMemObject(other);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
