// Each CASE runs in a process of its own, through the system's loader, and aborts at its first wrong answer.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CASE(name) void name(void)

#define EQUAL(got, wanted) equal((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, CL_SUCCESS)
// For calls that end in an error pointer.
#define MAKE(create, ...) ({ cl_int e_ = 1; __auto_type made_ = create(__VA_ARGS__, &e_); OK(e_); made_; })
#define REFUSED(error, create, ...) ({ cl_int e_ = 1; CHECK(!create(__VA_ARGS__, &e_)); EQUAL(e_, error); })
// The answer of a query, which must have exactly the size of `type`.
#define INFO(type, query, ...) \
    ({ type v_; size_t n_; OK(query(__VA_ARGS__, sizeof v_, &v_, &n_)); EQUAL(n_, sizeof v_); v_; })
#define TEXT(query, ...) ({ static char t_[4096]; OK(query(__VA_ARGS__, sizeof t_, t_, NULL)); t_; })
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NO_EVENTS 0, NULL, NULL

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

void equal(long long got, long long wanted, const char *what, const char *file, int line);
// A buffer of `count` ints that count up from 0.
cl_mem counting(size_t count);
cl_mem part_of(cl_mem buffer, cl_mem_flags flags, size_t origin, size_t size);
int int_at(cl_mem buffer, size_t index);
cl_int status_of(cl_event event);
cl_program program_of(const char *source);
// The kernel called `k`.
cl_kernel kernel_of(const char *source);
void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer);
cl_int launch(cl_kernel kernel, size_t items);
