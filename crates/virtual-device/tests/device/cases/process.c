#include "case.h"
#include <fenv.h>
#include <sys/wait.h>

#define INCREMENT "kernel void k(global int *all) { all[get_global_id(0)]++; }"

static void *count_to_50(void *unused) {
    cl_kernel kernel = kernel_of(INCREMENT);
    cl_command_queue own = MAKE(clCreateCommandQueue, context, device, 0);
    cl_mem buffer = counting(2048);
    set_buffer(kernel, 0, buffer);
    for (int i = 0; i < 50; i++)
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, SIZES(2048), SIZES(64), NO_EVENTS));
    OK(clFinish(own));
    EQUAL(int_at(buffer, 2000), 2050);
    return unused;
}

CASE(threads_with_small_stacks_share_the_device) {
    pthread_t threads[4];
    pthread_attr_t small;
    OK(pthread_attr_init(&small));
    OK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN > 65536 ? PTHREAD_STACK_MIN : 65536));
    for (int i = 0; i < 4; i++) OK(pthread_create(&threads[i], &small, count_to_50, NULL));
    for (int i = 0; i < 4; i++) OK(pthread_join(threads[i], NULL));
}

static _Atomic int busy = 1;

static void *keep_launching(void *kernel) {
    while (busy) OK(launch(kernel, 2048));
    return NULL;
}

CASE(a_forked_child_goes_on_using_the_device) {
    cl_kernel kernel = kernel_of(INCREMENT), childs = MAKE(clCloneKernel, kernel);
    cl_mem buffer = counting(2048);
    pthread_t thread;
    set_buffer(kernel, 0, counting(2048));
    set_buffer(childs, 0, buffer);
    OK(pthread_create(&thread, NULL, keep_launching, kernel));
    for (int i = 0; i < 20; i++) {
        int status;
        if (!fork()) {
            alarm(30);
            OK(launch(childs, 2048));
            _exit(int_at(buffer, 6));
        }
        wait(&status);
        EQUAL(status, 7 << 8);
    }
    busy = 0;
    OK(pthread_join(thread, NULL));
    EQUAL(int_at(buffer, 6), 6);
}

CASE(the_hosts_rounding_mode_stays_out_of_kernels) {
    OK(fesetround(FE_DOWNWARD));
    OK(feclearexcept(FE_ALL_EXCEPT));
    cl_kernel kernel = kernel_of("kernel void k(global int *x) { x[0] = as_int(x[1] / (float)x[3]); }");
    cl_mem buffer = counting(4);
    set_buffer(kernel, 0, buffer);
    OK(launch(kernel, 1));
    EQUAL(int_at(buffer, 0), 0x3eaaaaab);
    volatile float three = 3;
    CHECK(1 / three < 0x1.555556p-2f);
}

static void run_for_ever(void) {
    cl_kernel kernel = kernel_of("kernel void k(global int *out) {\n"
                                 "    for (ulong i = 1; i; i++) *out = i;\n"
                                 "}");
    cl_event event;
    set_buffer(kernel, 0, counting(1));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(1), NULL, 0, NULL, &event));
    CHECK(status_of(event) < 0);
}

static _Atomic int signals;
static void count_signal(int signal) { signals += signal == SIGINT; }
static void finish_queue(void) { OK(clFinish(queue)); }
static void leave(int signal) { exit(signal != SIGINT); }

CASE(ctrl_c_kills) {
    signal(SIGINT, SIG_DFL);
    run_for_ever();
}

CASE(ctrl_c_reaches_a_handler) {
    signal(SIGINT, count_signal);
    run_for_ever();
    EQUAL(signals, 1);
    CHECK(signal(SIGINT, SIG_DFL) == count_signal);
}

CASE(ctrl_c_reaches_a_handler_that_cleans_up) {
    atexit(finish_queue);
    signal(SIGINT, leave);
    run_for_ever();
    abort();
}
