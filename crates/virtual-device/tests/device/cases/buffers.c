#include "case.h"
#include <sys/resource.h>

CASE(buffer_flags_are_checked) {
    int host[4] = {0};
    size_t most = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, most + 1, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, NULL);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, 4, host);

    cl_mem readable = MAKE(clCreateBuffer, context, CL_MEM_HOST_READ_ONLY, 16, NULL);
    cl_mem writable = MAKE(clCreateBuffer, context, CL_MEM_HOST_WRITE_ONLY | CL_MEM_READ_ONLY, 16, NULL);
    EQUAL(clEnqueueWriteBuffer(queue, readable, CL_TRUE, 0, 4, host, NO_EVENTS), CL_INVALID_OPERATION);
    EQUAL(clEnqueueReadBuffer(queue, writable, CL_TRUE, 0, 4, host, NO_EVENTS), CL_INVALID_OPERATION);
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer, queue, readable, 1, CL_MAP_WRITE, 0, 4, NO_EVENTS);
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer, queue, writable, 1, CL_MAP_READ, 0, 4, NO_EVENTS);
    host[1] = 7;
    OK(clEnqueueWriteBuffer(queue, writable, CL_TRUE, 0, 16, host, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, writable, readable, 0, 0, 16, NO_EVENTS));
    EQUAL(int_at(readable, 1), 7);
}

CASE(transfers_stay_in_range) {
    cl_mem buffer = counting(8);
    int host[8], pattern[] = {-1, -2};
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4, 32, host, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, SIZE_MAX, 2, host, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, NULL, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueFillBuffer(queue, buffer, pattern, 8, 4, 8, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueFillBuffer(queue, buffer, pattern, 3, 0, 6, NO_EVENTS), CL_INVALID_VALUE);
    OK(clEnqueueFillBuffer(queue, buffer, pattern, 8, 16, 16, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, buffer, buffer, 12, 4, 8, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 32, host, NO_EVENTS));
    CHECK(!memcmp(host, (int[]){0, 3, -1, 3, -1, -2, -1, -2}, sizeof host));
}

CASE(rectangles_follow_their_pitches) {
    // Two slices of four rows of four ints.
    cl_mem box = counting(32);
    int host[2][2][3] = {0};
    size_t *region = SIZES(8, 2, 2), *zero = SIZES(0, 0, 0), *inner = SIZES(4, 1, 0), *right = SIZES(8, 0, 0);
    OK(clEnqueueReadBufferRect(queue, box, 1, inner, SIZES(4, 0, 0), region, 16, 64, 12, 0, host, NO_EVENTS));
    CHECK(!memcmp(host, (int[]){0, 5, 6, 0, 9, 10, 0, 21, 22, 0, 25, 26}, sizeof host));
    OK(clEnqueueWriteBufferRect(queue, box, 1, zero, zero, region, 16, 64, 0, 0, host, NO_EVENTS));
    EQUAL(int_at(box, 4), 6);
    EQUAL(int_at(box, 21), 21);
    // The two interleave without touching.
    OK(clEnqueueCopyBufferRect(queue, box, box, zero, right, region, 16, 64, 16, 64, NO_EVENTS));
    EQUAL(int_at(box, 23), 21);
    EQUAL(clEnqueueCopyBufferRect(queue, box, box, zero, inner, region, 16, 64, 16, 64, NO_EVENTS),
          CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueReadBufferRect(queue, box, 1, SIZES(0, 3, 0), zero, region, 16, 64, 0, 0, host, NO_EVENTS),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBufferRect(queue, box, 1, zero, zero, zero, 0, 0, 0, 0, host, NO_EVENTS),
          CL_INVALID_VALUE);
}

CASE(sub_buffers_are_windows) {
    int host[128] = {[32] = 5};
    cl_mem whole = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, sizeof host, host);
    cl_mem part = part_of(whole, 0, 128, 256);
    EQUAL(int_at(part, 0), 5);
    EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, part, CL_MEM_FLAGS), CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY);
    EQUAL(INFO(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR), host + 32);
    EQUAL(INFO(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT), whole);
    EQUAL(clEnqueueReadBuffer(queue, part, CL_TRUE, 256, 4, host, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueCopyBuffer(queue, whole, part, 132, 0, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    cl_buffer_create_type kind = CL_BUFFER_CREATE_TYPE_REGION;
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, whole, 0, kind, SIZES(4, 4));
    REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, whole, 0, kind, SIZES(384, 129));
    REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, whole, CL_MEM_READ_WRITE, kind, SIZES(0, 4));
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateSubBuffer, whole, 0, kind, SIZES(0, 0));
    REFUSED(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, part, 0, kind, SIZES(0, 4));
}

CASE(mappings_are_counted) {
    cl_mem buffer = counting(64);
    int *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, 1, CL_MAP_READ | CL_MAP_WRITE, 128, 8, NO_EVENTS);
    EQUAL((uintptr_t)mapped % 128, 0);
    EQUAL(mapped[1]++, 33);
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 1);
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, mapped + 1, NO_EVENTS), CL_INVALID_VALUE);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS), CL_INVALID_VALUE);
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    EQUAL(int_at(buffer, 33), 34);
    REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, buffer, 1, CL_MAP_READ, 128, 129, NO_EVENTS);
}

CASE(a_buffer_with_no_room_is_an_error) {
    struct rlimit limit = {600 << 20, 600 << 20};
    OK(setrlimit(RLIMIT_AS, &limit));
    REFUSED(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateBuffer, context, 0, 400 << 20, NULL);
    EQUAL(int_at(counting(2), 1), 1);
}

CASE(untouched_memory_costs_nothing) {
    size_t size = 400 << 20;
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, size, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &(int){3}, 4, size - 4, 4, NO_EVENTS));
    EQUAL(int_at(buffer, size / 4 - 1), 3);
    EQUAL(int_at(buffer, size / 8), 0);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CHECK(usage.ru_maxrss < 100 << 10);
}
