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
    cl_uint formats = 9;
    CHECK(!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT));
    CHECK(!INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES));
    OK(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &formats));
    EQUAL(formats, 0);
    EQUAL(clGetImageInfo(counting(1), CL_IMAGE_WIDTH, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
}

CASE(using_missing_features_is_reported) {
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
    REFUSED(CL_INVALID_OPERATION, clCreateImage, context, 0, &format, &shape, NULL);
    CHECK(!clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0));
    REFUSED(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
    REFUSED(CL_INVALID_OPERATION, clCreateProgramWithIL, context, "\3\2#\7", 4);
}
