// Uses the helper library. The argument is a scene.
#define CL_TARGET_OPENCL_VERSION 200
#define _POSIX_C_SOURCE 200809L
#include <CL/cl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <warptape_helper.h>

static cl_context context;
static cl_command_queue queue;
static cl_kernel fill;
static cl_mem grid;
static float values[10000];

static void launch(size_t count) { clEnqueueNDRangeKernel(queue, fill, 1, NULL, &count, NULL, 0, NULL, NULL); }

static void tour(void) {
    warptape_memory memory = warptape_opencl(queue, grid);
    for (int twice = 0; twice < 2; twice++) WARPTAPE(warptape_setup(0));
    printf("first ");
    WARPTAPE(warptape_message("100%s \x1b[2J"));
    WARPTAPE(warptape_begin("solve"));
    WARPTAPE(warptape_trace_info("inside"));
    WARPTAPE(warptape_trace_error("trouble"));
    WARPTAPE(warptape_label(memory, "psi"));
    clSetKernelArg(fill, 0, sizeof grid, &grid);
    launch(6);
    WARPTAPE(warptape_end(""));
    WARPTAPE(warptape_print("<psi>", memory, WARPTAPE_F32, 2, 3));
    WARPTAPE(warptape_print("pairs", warptape_offset(warptape_host(values), 8), WARPTAPE_C64, 1, 2));
    for (int twice = 0; twice < 2; twice++) WARPTAPE(warptape_teardown());
}

static void sums(void) {
    warptape_memory memory = warptape_opencl(queue, grid);
    uint64_t large[] = {UINT64_MAX - 2, 1};
    printf("%d", WARPTAPE_CHECKSUM(memory, WARPTAPE_F32, 10000, 10000.f));
    printf("%d", WARPTAPE_CHECKSUM(memory, WARPTAPE_F32, 10000, 9999.f));
    printf("%d", WARPTAPE_CHECKSUM(memory, WARPTAPE_F32, 10000, NAN));
    printf("%d", WARPTAPE_CHECKSUM_COMPLEX(memory, WARPTAPE_C64, 5000, 5000, 5000));
    printf("%d", WARPTAPE_CHECKSUM_COMPLEX(memory, WARPTAPE_C64, 5000, 5000, -5000));
    printf("%d", WARPTAPE_CHECKSUM_WITHIN(memory, WARPTAPE_F32, 10000, 9999.f, 0, 1));
    printf("%d", WARPTAPE_CHECKSUM(warptape_host(large), WARPTAPE_U64, 2, UINT64_MAX - 1));
    printf("%d", WARPTAPE_CHECKSUM(warptape_host(large), WARPTAPE_U64, 2, UINT64_MAX));
    printf("%d", WARPTAPE_CHECKSUM(memory, WARPTAPE_F32, 10001, 0));
    printf("%d", WARPTAPE_CHECKSUM(warptape_opencl(NULL, grid), WARPTAPE_F32, 1, 0));
    printf("%d", WARPTAPE_STATUS(warptape_print("huge", memory, WARPTAPE_F32, SIZE_MAX, 2)));
    printf("%d", WARPTAPE_STATUS(warptape_print(NULL, memory, (warptape_type)0, 1, 1)));
}

static void *chatter(void *number) {
    char label[] = {'0' + (char)(size_t)number, 0};
    for (int round = 0; round < 10; round++) {
        WARPTAPE(warptape_print(label, warptape_opencl(queue, grid), WARPTAPE_F32, 50, 60));
        WARPTAPE(warptape_trace_error(label));
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[8];
    for (size_t i = 0; i < 8; i++) pthread_create(&all[i], NULL, chatter, (void *)i);
    for (size_t i = 0; i < 8; i++) pthread_join(all[i], NULL);
}

static void pool(const char *scene) {
    float *arena = clSVMAlloc(context, 0, 4096, 0), *block = arena + 16;
    WARPTAPE(warptape_pool_allocated(arena, 64));
    WARPTAPE(warptape_pool_allocated(block, 64));
    WARPTAPE(warptape_pool_allocated(block + 16, 64));
    if (!strcmp(scene, "freed")) WARPTAPE(warptape_pool_freed(block));
    clSetKernelArgSVMPointer(fill, 0, block + 4);
    launch(!strcmp(scene, "overrun") ? 13 : 12);
    WARPTAPE(warptape_pool_freed(block));
    clFinish(queue);
    // The blocks go with their arena, whose addresses the next may get.
    clSVMFree(context, arena);
    clSetKernelArgSVMPointer(fill, 0, clSVMAlloc(context, 0, 4096, 0));
    launch(1024);
}

int main(int argc, char **argv) {
    const char *source = "kernel void fill(global float *out) {\n out[get_global_id(0)] = get_global_id(0) / 4.0f;\n}";
    const char *scene = argv[argc - 1];
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    fill = clCreateKernel(program, "fill", NULL);
    for (int i = 0; i < 10000; i++) values[i] = 1;
    cl_mem_flags hidden = strcmp(scene, "sums") ? 0 : CL_MEM_HOST_NO_ACCESS;
    grid = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | hidden, sizeof values, values, NULL);
    if (!strcmp(scene, "abort")) WARPTAPE(warptape_setup(WARPTAPE_ABORT));
    if (!strcmp(scene, "tour")) tour();
    else if (!strcmp(scene, "sums") || !strcmp(scene, "abort")) sums();
    else if (!strcmp(scene, "threads")) threads();
    else if (strcmp(scene, "labelled")) pool(scene);
    else {
        WARPTAPE(warptape_label(warptape_opencl(queue, grid), "psi"));
        clSetKernelArg(fill, 0, sizeof grid, &grid);
        launch(10001);
    }
    return clFinish(queue);
}
