// Commands that nothing orders, in the form that calls.c describes.
#include "rig.h"

static void read_on_a_second_queue(void) {
    cl_event filled;
    with_int(fill, a, 1);
    CHECK(clEnqueueNDRangeKernel(q1, fill, 1, NULL, &all, NULL, 0, NULL, &filled));
    CHECK(clEnqueueReadBuffer(q2, a, CL_TRUE, 0, BYTES, host, !bug, bug ? NULL : &filled, NULL)); //~ unordered error (`a`)
    done(filled);
}

static void flush_taken_for_finish(void) {
    CHECK(clEnqueueWriteBuffer(q2, b, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(bug ? clFlush(q2) : clFinish(q2));
    with_buffer(copy, a, b);
    CHECK(clEnqueueNDRangeKernel(q1, copy, 1, NULL, &all, NULL, 0, NULL, NULL)); //~ unordered error of `copy` reads
}

static void next_upload_overtakes_the_launch(void) {
    cl_event used;
    with_buffer(copy, a, b);
    CHECK(clEnqueueNDRangeKernel(q1, copy, 1, NULL, &all, NULL, 0, NULL, &used));
    if (!bug) CHECK(clWaitForEvents(1, &used));
    CHECK(clEnqueueWriteBuffer(q2, b, CL_TRUE, 0, BYTES, host, 0, NULL, NULL)); //~ unordered error which reads it
    done(used);
}

static void marker_taken_for_a_barrier(void) {
    with_int(fill, b, 1);
    with_buffer(copy, a, b);
    CHECK(clEnqueueNDRangeKernel(loose, fill, 1, NULL, &all, NULL, 0, NULL, NULL));
    CHECK((bug ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList)(loose, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(loose, copy, 1, NULL, &all, NULL, 0, NULL, NULL)); //~ unordered error in any order
}

static void marker_on_the_wrong_queue(void) {
    cl_event marker;
    CHECK(clEnqueueFillBuffer(loose, a, host, 4, 0, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueMarkerWithWaitList(bug ? q1 : loose, 0, NULL, &marker));
    CHECK(clEnqueueCopyBuffer(q2, a, b, 0, 0, BYTES, 1, &marker, NULL)); //~ unordered error `clEnqueueFillBuffer`
    done(marker);
}

static void halves_that_overlap(void) {
    size_t second = bug ? half - 1 : half;
    with_int(fill, a, 1);
    CHECK(clEnqueueNDRangeKernel(q1, fill, 1, NULL, &half, NULL, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(q2, fill, 1, &second, &half, NULL, 0, NULL, NULL)); //~ unordered error bytes 508..512
}

static void odd_and_even_elements(void) {
    with_int(every, a, 0);
    CHECK(clEnqueueNDRangeKernel(q1, every, 1, NULL, &half, NULL, 0, NULL, NULL));
    with_int(every, a, !bug);
    CHECK(clEnqueueNDRangeKernel(q2, every, 1, NULL, &half, NULL, 0, NULL, NULL)); //~ unordered error bytes 0..4
}

// The twins share an input that is not `const`, and a counter.
static void shared_output(void) {
    cl_mem second = zeros(), counter = zeros();
    with_buffer(peek, a, b);
    CHECK(clEnqueueNDRangeKernel(q1, peek, 1, NULL, &all, NULL, 0, NULL, NULL));
    with_buffer(peek, bug ? a : second, b);
    CHECK(clEnqueueNDRangeKernel(q2, peek, 1, NULL, &all, NULL, 0, NULL, NULL)); //~ unordered error which writes it
    with_int(count, counter, 1);
    CHECK(clEnqueueNDRangeKernel(q1, count, 1, NULL, &all, NULL, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(q2, count, 1, NULL, &all, NULL, 0, NULL, NULL));
    CHECK(clReleaseMemObject(second) | clReleaseMemObject(counter));
}

static void sub_buffer_and_its_parent(void) {
    cl_buffer_region region = {HALF, HALF};
    cl_mem upper = clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    with_int(fill, upper, 1);
    CHECK(clEnqueueNDRangeKernel(q1, fill, 1, NULL, &half, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(q2, a, CL_TRUE, 0, HALF + 4 * bug, host, 0, NULL, NULL)); //~ unordered error (`upper`)
    CHECK(clReleaseMemObject(upper));
}

static void columns_with_a_halo(void) {
    size_t left[] = {0, 0, 0}, right[] = {bug ? 28 : 32, 0, 0}, region[] = {32, 16, 1};
    CHECK(clEnqueueWriteBufferRect(q1, a, CL_FALSE, left, left, region, 64, 0, 32, 0, host, 0, NULL, NULL));
    CHECK(clEnqueueWriteBufferRect(q2, a, CL_FALSE, right, left, region, 64, 0, 32, 0, host, 0, NULL, NULL)); //~ unordered error 28..32
}

static void staging_through_the_host(void) {
    CHECK(clEnqueueReadBuffer(q1, a, !bug, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clEnqueueWriteBuffer(q2, b, CL_FALSE, 0, BYTES, host, 0, NULL, NULL)); //~ unordered error the host's memory
}

static void unmap_that_nothing_waits_for(void) {
    cl_event unmapped;
    int *mapped = clEnqueueMapBuffer(q2, b, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &err);
    mapped[0] = 7;
    CHECK(clEnqueueUnmapMemObject(q2, b, mapped, 0, NULL, &unmapped));
    CHECK(clEnqueueCopyBuffer(q1, b, a, 0, 0, BYTES, !bug, bug ? NULL : &unmapped, NULL)); //~ unordered error Unmap
    done(unmapped);
}

static void gate_opened_too_early(void) {
    cl_event gate = clCreateUserEvent(context, &err);
    with_buffer(copy, a, b);
    CHECK(clEnqueueNDRangeKernel(q1, copy, 1, NULL, &all, NULL, 1, &gate, NULL)); //~ unordered error `clEnqueueWriteBuffer`
    CHECK(clEnqueueWriteBuffer(q2, b, !bug, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    done(gate);
}

static void polling_the_wrong_event(void) {
    cl_event first, second;
    cl_int status;
    CHECK(clEnqueueWriteBuffer(q1, a, CL_FALSE, 0, BYTES, host, 0, NULL, &first));
    CHECK(clEnqueueWriteBuffer(q1, b, CL_FALSE, 0, BYTES, host, 0, NULL, &second));
    CHECK(clFlush(q1));
    do CHECK(clGetEventInfo(bug ? first : second, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    while (status != CL_COMPLETE);
    CHECK(clEnqueueReadBuffer(q2, b, CL_TRUE, 0, BYTES, other, 0, NULL, NULL)); //~ unordered error (`b`)
    done(first), done(second);
}

static void open_gate(cl_event event, cl_int status, void *gate) {
    CHECK(clSetUserEventStatus(gate, status));
    done(gate), done(event);
}

static void callback_of_the_wrong_command(void) {
    cl_event gate = clCreateUserEvent(context, &err), first, second;
    CHECK(clEnqueueWriteBuffer(q1, a, CL_FALSE, 0, BYTES, host, 0, NULL, &first));
    CHECK(clEnqueueWriteBuffer(q1, b, CL_FALSE, 0, BYTES, host, 0, NULL, &second));
    CHECK(clEnqueueReadBuffer(q2, b, CL_FALSE, 0, BYTES, other, 1, &gate, NULL)); //~ unordered error (`b`)
    CHECK(clSetEventCallback(bug ? first : second, CL_COMPLETE, open_gate, gate));
    CHECK(clFlush(q1) | clFinish(q2));
    done(bug ? second : first);
}

static void *produce(void *unused) {
    CHECK(clEnqueueWriteBuffer(q2, a, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    if (!bug) CHECK(clFinish(q2));
    return unused;
}

static void thread_that_ends_before_its_queue(void) {
    pthread_t producer;
    pthread_create(&producer, NULL, produce, NULL);
    pthread_join(producer, NULL);
    CHECK(clEnqueueReadBuffer(q1, a, CL_TRUE, 0, BYTES, other, 0, NULL, NULL)); //~ unordered error on queue 2
}

int main(int argc, char **argv) {
    static const struct Case cases[] = {
        CASE(read_on_a_second_queue),
        CASE(flush_taken_for_finish),
        CASE(next_upload_overtakes_the_launch),
        CASE(marker_taken_for_a_barrier),
        CASE(marker_on_the_wrong_queue),
        CASE(halves_that_overlap),
        CASE(odd_and_even_elements),
        CASE(shared_output),
        CASE(sub_buffer_and_its_parent),
        CASE(columns_with_a_halo),
        CASE(staging_through_the_host),
        CASE(unmap_that_nothing_waits_for),
        CASE(gate_opened_too_early),
        CASE(polling_the_wrong_event),
        CASE(callback_of_the_wrong_command),
        CASE(thread_that_ends_before_its_queue),
    };
    return run_cases(cases, argc, argv);
}
