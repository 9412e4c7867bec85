// OpenCL for Fortran, in the manner of BigDFT: all arguments by reference, and an underscore after each name.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

void ocl_create_context_(cl_context *context) {
    *context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
}

static void create(cl_context context, cl_mem_flags flags, int size, void *host, cl_mem *made) {
    cl_mem buffer = clCreateBuffer(context, flags, size, host, NULL);
    *made = buffer;
}

void ocl_create_read_buffer_(cl_context *context, int *size, cl_mem *buffer) {
    create(*context, CL_MEM_READ_ONLY, *size, NULL, buffer);
}

void ocl_create_read_write_buffer_(cl_context *context, int *size, cl_mem *buffer) {
    create(*context, CL_MEM_READ_WRITE, *size, NULL, buffer);
}

void ocl_pin_write_buffer_async_(cl_context *context, void *queue, int *size, void *host, cl_mem *buffer) {
    create(*context, CL_MEM_WRITE_ONLY | CL_MEM_USE_HOST_PTR, *size, host, buffer);
}

void scratch_space_(cl_mem *buffer, cl_context *context) {
    create(*context, CL_MEM_READ_WRITE, 64, NULL, buffer);
}
