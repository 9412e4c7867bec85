#include "case.h"

// Sets the buffer's first int, after `wait` if there is one.
static cl_event store(cl_command_queue on, cl_mem buffer, int value, cl_event wait) {
    cl_event event;
    OK(clEnqueueFillBuffer(on, buffer, &value, 4, 0, 4, !!wait, wait ? &wait : NULL, &event));
    return event;
}

CASE(a_user_event_holds_back_its_queue) {
    cl_command_queue held = MAKE(clCreateCommandQueue, context, device, 0);
    cl_mem buffer = counting(1);
    cl_event gate = MAKE(clCreateUserEvent, context);
    store(held, buffer, 1, gate);
    for (int value = 2; value < 20000; value++) store(held, buffer, value, NULL);
    cl_event last = store(held, buffer, -1, NULL);
    OK(clReleaseCommandQueue(held));
    CHECK(status_of(last) > CL_RUNNING);
    EQUAL(int_at(buffer, 0), 0);
    EQUAL(clSetUserEventStatus(gate, CL_RUNNING), CL_INVALID_VALUE);
    EQUAL(clSetUserEventStatus(last, CL_COMPLETE), CL_INVALID_EVENT);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    OK(clWaitForEvents(1, &last));
    EQUAL(int_at(buffer, 0), -1);
}

CASE(only_a_barrier_holds_back_an_out_of_order_queue) {
    cl_command_queue loose =
        MAKE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = counting(1);
    cl_event gate = MAKE(clCreateUserEvent, context), marker;
    store(loose, buffer, 1, gate);
    OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &marker));
    cl_event overtaking = store(loose, buffer, 2, NULL);
    OK(clWaitForEvents(1, &overtaking));
    OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
    cl_event behind = store(loose, buffer, 3, NULL);
    CHECK(status_of(marker) > CL_RUNNING && status_of(behind) > CL_RUNNING);
    EQUAL(int_at(buffer, 0), 2);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    EQUAL(status_of(marker), CL_COMPLETE);
    EQUAL(int_at(buffer, 0), 3);
}

CASE(a_failure_follows_wait_lists) {
    cl_mem buffer = counting(1);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event second = store(queue, buffer, 2, store(queue, buffer, 1, gate));
    OK(clSetUserEventStatus(gate, -100));
    EQUAL(clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK(status_of(second) < 0);
    int value;
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 1, &gate, NULL),
          CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(int_at(buffer, 0), 0);
}

CASE(wait_lists_are_checked) {
    cl_context other = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_event foreign = MAKE(clCreateUserEvent, other), released = MAKE(clCreateUserEvent, context);
    OK(clReleaseEvent(released));
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 0, &foreign, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, &released, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, &foreign, NULL), CL_INVALID_CONTEXT);
    EQUAL(clEnqueueWaitForEvents(queue, 1, &released), CL_INVALID_EVENT);
    EQUAL(clWaitForEvents(1, &released), CL_INVALID_EVENT);
}

static void *open_later(void *gate) {
    usleep(20000);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

CASE(another_thread_ends_a_blocking_wait) {
    cl_mem buffer = counting(1);
    cl_event gate = MAKE(clCreateUserEvent, context);
    pthread_t thread;
    store(queue, buffer, 4, gate);
    OK(pthread_create(&thread, NULL, open_later, gate));
    EQUAL(int_at(buffer, 0), 4);
    OK(pthread_join(thread, NULL));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t called = PTHREAD_COND_INITIALIZER;
static int statuses[4], calls;

static void note(cl_event event, cl_int status, void *gate) {
    CHECK(status_of(event) <= status);
    if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE));
    pthread_mutex_lock(&mutex);
    statuses[calls++] = status;
    pthread_cond_signal(&called);
    pthread_mutex_unlock(&mutex);
}

CASE(callbacks_come_in_order_and_may_call_us) {
    cl_mem buffer = counting(1);
    cl_event first = MAKE(clCreateUserEvent, context), second = MAKE(clCreateUserEvent, context);
    cl_event event = store(queue, buffer, 1, first);
    store(queue, buffer, 2, second);
    EQUAL(clSetEventCallback(event, CL_QUEUED, note, NULL), CL_INVALID_VALUE);
    OK(clSetEventCallback(event, CL_COMPLETE, note, second));
    OK(clSetEventCallback(event, CL_RUNNING, note, NULL));
    OK(clSetEventCallback(event, CL_SUBMITTED, note, NULL));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    EQUAL(int_at(buffer, 0), 2);
    pthread_mutex_lock(&mutex);
    while (calls < 3) pthread_cond_wait(&called, &mutex);
    CHECK(!memcmp(statuses, (int[]){CL_SUBMITTED, CL_RUNNING, CL_COMPLETE}, 12));
}

CASE(a_callback_may_want_a_lock_that_its_setter_holds) {
    pthread_mutex_lock(&mutex);
    OK(clSetEventCallback(store(queue, counting(1), 1, NULL), CL_COMPLETE, note, NULL));
    while (!calls) pthread_cond_wait(&called, &mutex);
    EQUAL(statuses[0], CL_COMPLETE);
}

CASE(profiling_times_rise) {
    cl_command_queue timed = MAKE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = counting(1);
    cl_event untimed = store(queue, buffer, 1, NULL), event = store(timed, buffer, 2, untimed);
    OK(clFinish(timed));
    cl_ulong before = 1, after;
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; name++) {
        cl_ulong time = INFO(cl_ulong, clGetEventProfilingInfo, event, name);
        CHECK(time >= before);
        before = time;
    }
    OK(clGetHostTimer(device, &after));
    CHECK(after >= before);
    EQUAL(clGetEventProfilingInfo(untimed, CL_PROFILING_COMMAND_END, 8, &after, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    EQUAL(INFO(cl_uint, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_FILL_BUFFER);
}
