#include "case.h"
#include <CL/cl_icd.h>

CASE(the_device_is_a_gpu) {
    cl_uint count = 9;
    CHECK(!strcmp(TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME), "warptape"));
    EQUAL(INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE), CL_DEVICE_TYPE_GPU);
    EQUAL(INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024);
    CHECK(INFO(cl_device_fp_config, clGetDeviceInfo, device, CL_DEVICE_DOUBLE_FP_CONFIG) & CL_FP_FMA);
    EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, NULL, &count), CL_DEVICE_NOT_FOUND);
    EQUAL(count, 0);
    EQUAL(clGetDeviceIDs(platform, 1 << 20, 0, NULL, &count), CL_INVALID_DEVICE_TYPE);
    EQUAL(clGetDeviceInfo(device, 1, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof count, &count, NULL), CL_INVALID_VALUE);
}

CASE(every_dispatch_slot_is_filled) {
    void **slots = *(void ***)platform;
    size_t last = offsetof(cl_icd_dispatch, clSetContextDestructorCallback) / sizeof *slots;
    for (size_t slot = 0; slot <= last; slot++) CHECK(slots[slot]);
}

CASE(properties_are_checked_and_kept) {
    cl_context_properties ours = (cl_context_properties)platform, kept[3];
    cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours, 0};
    REFUSED(CL_INVALID_PROPERTY, clCreateContext, twice, 1, &device, NULL, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateContext, NULL, 1, &device, NULL, &device);
    cl_context other = MAKE(clCreateContextFromType, twice + 2, CL_DEVICE_TYPE_GPU, NULL, NULL);
    OK(clGetContextInfo(other, CL_CONTEXT_PROPERTIES, sizeof kept, kept, NULL));
    CHECK(!memcmp(kept, twice + 2, sizeof kept));

    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue profiling = MAKE(clCreateCommandQueueWithProperties, other, device, properties);
    EQUAL(INFO(cl_bitfield, clGetCommandQueueInfo, profiling, CL_QUEUE_PROPERTIES), properties[1]);
    properties[1] = 1 << 20;
    REFUSED(CL_INVALID_VALUE, clCreateCommandQueueWithProperties, other, device, properties);
    EQUAL(clEnqueueReadBuffer(profiling, counting(1), CL_TRUE, 0, 4, kept, NO_EVENTS), CL_INVALID_CONTEXT);
}

CASE(wrong_and_released_handles_are_errors) {
    cl_mem buffer = counting(4);
    EQUAL(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clRetainKernel((cl_kernel)context), CL_INVALID_KERNEL);
    EQUAL(clEnqueueCopyBuffer(queue, buffer, (cl_mem)0x1234, 0, 0, 4, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    EQUAL(clEnqueueCopyBuffer(queue, NULL, buffer, 0, 0, 4, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    OK(clRetainMemObject(buffer));
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT), 2);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(buffer));
    for (int i = 0; i < 1000; i++) CHECK(counting(1) != buffer);
    EQUAL(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
    EQUAL(clGetMemObjectInfo(buffer, CL_MEM_SIZE, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
}

CASE(dead_handles_take_bounded_memory) {
    cl_event first = MAKE(clCreateUserEvent, context), event = first;
    int made = 0;
    do {
        OK(clReleaseEvent(event));
        event = MAKE(clCreateUserEvent, context);
    } while (++made < 100000 && event != first);
    CHECK(made > 65536 && event == first);
}

static char died[8];
static void buffer_died(cl_mem buffer, void *name) { CHECK(buffer); strcat(died, name); }
static void context_died(cl_context context, void *name) { CHECK(context); strcat(died, name); }

CASE(an_object_lives_while_another_needs_it) {
    cl_mem whole = counting(64), part = part_of(whole, 0, 128, 4);
    OK(clSetContextDestructorCallback(context, context_died, "d"));
    OK(clSetMemObjectDestructorCallback(whole, buffer_died, "c"));
    OK(clSetMemObjectDestructorCallback(whole, buffer_died, "b"));
    OK(clSetMemObjectDestructorCallback(part, buffer_died, "a"));
    OK(clReleaseMemObject(whole));
    OK(clReleaseContext(context));
    EQUAL(clReleaseContext(context), CL_INVALID_CONTEXT);
    EQUAL(INFO(cl_uint, clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES), 1);
    EQUAL(int_at(part, 0), 32);
    OK(clReleaseCommandQueue(queue));
    CHECK(!strcmp(died, ""));
    OK(clReleaseMemObject(part));
    CHECK(!strcmp(died, "abcd"));
}

CASE(asking_about_missing_features_is_fine) {
    CHECK(!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT));
    CHECK(!INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES));
    EQUAL(clGetPipeInfo(counting(1), CL_PIPE_PACKET_SIZE, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
}

CASE(using_missing_features_is_reported) {
REFUSED(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
    EQUAL(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_OPERATION);
}

CASE(images_are_checked) {
    cl_image_format format = {CL_RGBA, CL_FLOAT}, packed = {CL_RGB, CL_UNORM_SHORT_565};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 2, 2}, empty = {CL_MEM_OBJECT_IMAGE2D, 2, 0};
    REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage, context, 0, &packed, &shape, NULL);
    REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &format, &empty, NULL);
    cl_mem image = MAKE(clCreateImage, context, CL_MEM_READ_ONLY, &format, &shape, NULL), buffer = counting(16);
    float pixels[16];
    EQUAL(clEnqueueReadImage(queue, image, 1, SIZES(1, 0, 0), SIZES(2, 1, 1), 0, 0, pixels, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBuffer(queue, image, 1, 0, 4, pixels, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    EQUAL(clGetImageInfo(buffer, CL_IMAGE_WIDTH, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    cl_kernel kernel = kernel_of("kernel void k(write_only image2d_t a, read_only image3d_t b, global int *c) {}");
    EQUAL(clSetKernelArg(kernel, 0, sizeof image, &image), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 1, sizeof image, &image), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 2, sizeof image, &image), CL_INVALID_MEM_OBJECT);

    cl_image_format ints = {CL_RG, CL_SIGNED_INT32};
    cl_image_desc over = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, .buffer = buffer};
    image = MAKE(clCreateImage, context, 0, &ints, &over, NULL);
    kernel = kernel_of("kernel void k(read_only image1d_buffer_t a, global int *b) { vstore4(read_imagei(a, 3), 0, b); }");
    set_buffer(kernel, 0, image);
    set_buffer(kernel, 1, buffer);
    OK(launch(kernel, 1));
    for (int i = 0; i < 4; i++) EQUAL(int_at(buffer, i), ((int[]){6, 7, 0, 1})[i]);
}

CASE(shared_memory_is_checked) {
    int *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0), own[4];
    CHECK(!clSVMAlloc(context, CL_MEM_READ_WRITE, 0, 0) && !clSVMAlloc(context, CL_MEM_READ_WRITE, 8, 3));
    EQUAL(clEnqueueSVMMemcpy(queue, 1, own, fine, 16, NO_EVENTS), CL_INVALID_VALUE);
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { p[0] = p[-1] + 1; }");
    EQUAL(clSetKernelArgSVMPointer(kernel, 0, own), CL_INVALID_ARG_VALUE);
    OK(clSetKernelArgSVMPointer(kernel, 0, fine + 1));
    fine[0] = 4;
    OK(launch(kernel, 1));
    EQUAL(fine[1], 5);
    OK(clEnqueueSVMFree(queue, 1, (void *[]){fine}, NULL, NULL, NO_EVENTS));
    EQUAL(clSetKernelArgSVMPointer(kernel, 0, fine), CL_INVALID_ARG_VALUE);
}
