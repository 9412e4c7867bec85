// Uses of the API for the recorder's tests: `scenes NAME [NUMBER]`. Each scene prints a hash of its results.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) ok(call, __LINE__)
#define MADE(call) ({ __auto_type made = call; OK(error); made; })
#define ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))

enum { N = 1024, BYTES = 4 * N };

static const char *const ADD =
    "kernel void add(global int *out, global const int *in, int more) {\n"
    "    out[get_global_id(0)] += in[get_global_id(0)] + more;\n"
    "}\n"
    "kernel void halve(global float *x) { x[get_global_id(0)] *= 0.5f; }\n";

static __thread cl_int error;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static int ramp[N];
static long number;
static char **words;
static unsigned hash;

static void ok(cl_int code, int line) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "line %d: error %d\n", line, code);
        exit(99);
    }
}

static void mix(const void *bytes, size_t size) {
    while (size--) hash = hash * 31 + ((const unsigned char *)bytes)[size];
}

static void mix_buffer(cl_mem buffer) {
    int values[N];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    mix(values, BYTES);
}

static cl_program source(const char *text) {
    return MADE(clCreateProgramWithSource(context, 1, &text, NULL, &error));
}

static cl_program build(const char *text, const char *options) {
    cl_program program = source(text);
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

static cl_kernel kernel_of(cl_program program, const char *name) {
    return MADE(clCreateKernel(program, name, &error));
}

static cl_mem filled(cl_mem_flags flags) {
    return MADE(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, BYTES, ramp, &error));
}

static cl_mem fresh(size_t size) {
    return MADE(clCreateBuffer(context, 0, size, NULL, &error));
}

static cl_mem part(cl_mem whole, size_t origin, size_t size) {
    cl_buffer_region region = {origin, size};
    return MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error));
}

static cl_kernel bind(cl_kernel add, cl_mem out, cl_mem in, int more) {
    ARG(add, 0, out);
    ARG(add, 1, in);
    ARG(add, 2, more);
    return add;
}

static void run(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static void set_up(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));
    queue = MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &error));
}

// Launches add, halve, add.
static void plain(void) {
    cl_program program = build(ADD, NULL);
    cl_kernel add = kernel_of(program, "add"), halve = kernel_of(program, "halve");
    float values[N];
    for (int i = 0; i < N; i++) values[i] = i;
    cl_mem sums = filled(0), x = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, values, &error));
    run(bind(add, sums, filled(CL_MEM_READ_ONLY), 1), N);
    ARG(halve, 0, x);
    run(halve, N);
    run(add, N);
    mix_buffer(sums);
    mix_buffer(x);
    char options[64] = "";
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL));
    mix(options, strlen(options));
}

static void buffers(void) {
    cl_kernel add = kernel_of(build(ADD, ""), "add");
    // Two sub-buffers that overlap, in a large parent that the program has let go of.
    cl_mem whole = fresh(8 << 20), low = part(whole, BYTES, BYTES), high = part(whole, BYTES + 2048, BYTES);
    OK(clEnqueueFillBuffer(queue, whole, &ramp[5], 4, 0, 8 << 20, 0, NULL, NULL));
    OK(clReleaseMemObject(whole));
    run(bind(add, high, low, 1), 512);
    run(bind(add, low, low, 2), N);

    static int own[N];
    cl_mem shared = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, &error));
    int *mapped = MADE(clEnqueueMapBuffer(queue, shared, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &error));
    memcpy(mapped, ramp, BYTES);
    OK(clEnqueueUnmapMemObject(queue, shared, mapped, 0, NULL, NULL));
    size_t from[3] = {8, 1, 0}, to[3] = {16, 2, 0}, region[3] = {32, 4, 1};
    cl_mem hidden = filled(CL_MEM_HOST_NO_ACCESS);
    OK(clEnqueueCopyBufferRect(queue, shared, hidden, from, to, region, 64, 0, 128, 0, 0, NULL, NULL));
    run(bind(add, hidden, high, 3), N);
    run(bind(add, shared, hidden, 4), N);
    mix_buffer(shared);

    cl_kernel odd = kernel_of(build("kernel void odd(global int *out, global int *none, global int *nil,\n"
                                    "                local int *pair, long zero) {\n"
                                    "    pair[1] = 5; out[0] = pair[1] + !none + !nil + zero; }", ""), "odd");
    cl_mem null = NULL;
    cl_long zero = 0;
    ARG(odd, 0, low);
    ARG(odd, 1, null);
    OK(clSetKernelArg(odd, 2, sizeof null, NULL));
    OK(clSetKernelArg(odd, 3, 8, NULL));
    ARG(odd, 4, zero);
    OK(clEnqueueTask(queue, odd, 0, NULL, NULL));
    mix_buffer(low);
}

static void images(void) {
    cl_kernel blur = kernel_of(build(
        "kernel void blur(read_only image2d_t in, read_only image3d_t cube, sampler_t how, write_only image2d_t out) {\n"
        "    int2 at = (int2)(get_global_id(0) % 16, get_global_id(0) / 16);\n"
        "    float4 deep = read_imagef(cube, how, (float4)(0.3f, 0.6f, at.x / 16.f, 0));\n"
        "    write_imagef(out, at, deep + read_imagef(in, how, convert_float2(at) / 7.f)); }", ""), "blur");
    cl_image_format bytes = {CL_RGBA, CL_UNORM_INT8}, floats = {CL_RGBA, CL_FLOAT};
    cl_image_desc padded = {CL_MEM_OBJECT_IMAGE2D, 10, 12, .image_row_pitch = 64};
    cl_image_desc solid = {CL_MEM_OBJECT_IMAGE3D, 4, 8, 16}, square = {CL_MEM_OBJECT_IMAGE2D, 16, 16};
    cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    cl_mem in = MADE(clCreateImage(context, flags, &bytes, &padded, ramp, &error));
    cl_mem cube = MADE(clCreateImage(context, flags | CL_MEM_HOST_NO_ACCESS, &bytes, &solid, ramp, &error));
    cl_mem out = MADE(clCreateImage(context, CL_MEM_WRITE_ONLY, &floats, &square, NULL, &error));
    cl_sampler how = MADE(clCreateSampler(context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, &error));
    ARG(blur, 0, in);
    ARG(blur, 1, cube);
    ARG(blur, 2, how);
    ARG(blur, 3, out);
    run(blur, 256);
    float pixels[N];
    size_t origin[3] = {0}, region[3] = {16, 16, 1};
    OK(clEnqueueReadImage(queue, out, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL));
    mix(pixels, BYTES);
}

// An interior pointer that is indexed backwards, and a list of allocations that only memory points to.
static void svm(void) {
    struct node { struct node *next; cl_long value; } *nodes[3];
    cl_kernel walk = kernel_of(build(
        "struct node { global struct node *next; long value; };\n"
        "kernel void walk(global struct node *at, global long *middle) {\n"
        "    for (; at->next; at = at->next) middle[-2] += at->value;\n"
        "    at->next = at; }", ""), "walk");
    cl_long *sums = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0), zero = 0;
    void *unreached = clSVMAlloc(context, CL_MEM_READ_WRITE, 1 << 20, 0);
    for (int i = 2; i >= 0; i--) {
        struct node node = {i < 2 ? nodes[i + 1] : NULL, 10 + i};
        nodes[i] = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof node, 0);
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, nodes[i], &node, sizeof node, 0, NULL, NULL));
    }
    OK(clEnqueueSVMMemFill(queue, sums, &zero, sizeof zero, 64, 0, NULL, NULL));
    OK(clSetKernelArgSVMPointer(walk, 0, nodes[0]));
    OK(clSetKernelArgSVMPointer(walk, 1, sums + 4));
    run(walk, 1);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, sums, 64, 0, NULL, NULL));
    OK(sums[2] != 21);
    mix(sums, 64);
    OK(clEnqueueSVMUnmap(queue, sums, 0, NULL, NULL));
    OK(clFinish(queue));
    clSVMFree(context, unreached);
}

static size_t binary_of(cl_program program, unsigned char **binary) {
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, binary, NULL));
    return size;
}

static cl_program from_binary(const unsigned char *binary, size_t size) {
    cl_program program = MADE(clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &error));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return program;
}

// A header that is gone when the program ends, a link, and a binary that was built a moment ago.
static void programs(void) {
    cl_mem out = filled(0), in = filled(0);
    OK(system("mkdir -p include && echo '#define MORE (SCALE * 7)' > include/more.h"));
    const char *with_header = "#include \"more.h\"\nkernel void add(global int *a, global int *b, int c) { *a = MORE; }";
    run(bind(kernel_of(build(with_header, "-I include -D SCALE=3"), "add"), out, in, 0), 1);
    OK(system("rm -r include"));

    const char *name = "twice.h";
    cl_program header = source("int twice(int);"), parts[] = {
        source("int twice(int x) { return 2 * x; }"),
        source("#include \"twice.h\"\nkernel void add(global int *a, global int *b, int c) { a[1] = twice(b[c]); }"),
    };
    for (int i = 0; i < 2; i++) OK(clCompileProgram(parts[i], 0, NULL, "", 1, &header, &name, NULL, NULL));
    cl_kernel linked;
    OK(clCreateKernelsInProgram(MADE(clLinkProgram(context, 0, NULL, "", 2, parts, NULL, NULL, &error)), 1, &linked, NULL));
    run(bind(linked, out, in, 9), 1);

    unsigned char *binary;
    size_t size = binary_of(build(ADD, ""), &binary);
    run(bind(kernel_of(from_binary(binary, size), "add"), out, in, 1), N);
    mix_buffer(out);
}

// Loads its program from cache.bin, and fills that on its first run.
static void cached(void) {
    static unsigned char kept[1 << 22];
    unsigned char *binary = kept;
    FILE *file = fopen("cache.bin", "rb");
    size_t size = file ? fread(kept, 1, sizeof kept, file) : binary_of(build(ADD, ""), &binary);
    if (!file) fwrite(binary, 1, size, fopen("cache.bin", "wb"));
    cl_mem out = filled(0);
    run(bind(kernel_of(from_binary(binary, size), "add"), out, filled(0), 1), N);
    mix_buffer(out);
}

// Launches on an out-of-order queue that wait for a user event, and for an upload that is made after them.
static void gated(void) {
    cl_queue_properties how[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue loose = MADE(clCreateCommandQueueWithProperties(context, device, how, &error));
    cl_mem out = filled(0), in = fresh(BYTES);
    cl_kernel add = bind(kernel_of(build(ADD, ""), "add"), out, in, 1);
    cl_event events[4] = {MADE(clCreateUserEvent(context, &error))};
    size_t items = N;
    for (int i = 0; i < 2; i++) OK(clEnqueueNDRangeKernel(loose, add, 1, NULL, &items, NULL, 1, &events[i], &events[i + 1]));
    OK(clEnqueueFillBuffer(loose, in, &ramp[9], 4, 0, BYTES, 1, &events[2], &events[3]));
    OK(clFlush(loose));
    OK(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, BYTES, ramp, 0, NULL, NULL));
    OK(clSetUserEventStatus(events[0], CL_COMPLETE));
    OK(clWaitForEvents(1, &events[3]));
    cl_command_type type;
    cl_ulong end;
    OK(clGetEventInfo(events[1], CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    OK(clGetEventProfilingInfo(events[1], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    mix(&type, sizeof type);
    for (int i = 0; i < 4; i++) OK(clReleaseEvent(events[i]));
    run(add, N);
    mix_buffer(out);
}

static void launch_and_set(cl_event event, cl_int status, void *data) {
    void **what = data;
    run(what[0], N);
    OK(clSetUserEventStatus(what[1], CL_COMPLETE));
}

// A launch from inside a callback.
static void callback(void) {
    cl_mem out = filled(0);
    cl_kernel add = bind(kernel_of(build(ADD, ""), "add"), out, filled(0), 1);
    cl_event first, done = MADE(clCreateUserEvent(context, &error));
    size_t items = N;
    OK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, &first));
    OK(clSetEventCallback(first, CL_COMPLETE, launch_and_set, (void *[]){add, done}));
    OK(clFlush(queue));
    OK(clWaitForEvents(1, &done));
    mix_buffer(out);
}

static void *count_up(void *shared) {
    void **what = shared;
    cl_command_queue own = MADE(clCreateCommandQueue(context, device, 0, &error));
    cl_kernel count = kernel_of(what[0], "count");
    ARG(count, 0, what[1]);
    for (int i = 0; i < 10; i++) OK(clEnqueueTask(i % 2 ? own : queue, count, 0, NULL, NULL));
    OK(clFinish(own));
    return NULL;
}

// Four threads launch on one buffer, and then a second context is used.
static void threads(void) {
    void *shared[] = {build("kernel void count(global int *n) { atomic_inc(n); }", ""), filled(0)};
    pthread_t all[4];
    for (int i = 0; i < 4; i++) pthread_create(&all[i], NULL, count_up, shared);
    for (int i = 0; i < 4; i++) pthread_join(all[i], NULL);
    mix_buffer(shared[1]);
    set_up();
    plain();
}

// Two children at once, and then the parent, which has closed every descriptor.
static void family(void) {
    for (int i = 0; i < 2; i++)
        if (fork() == 0) execl(words[0], words[0], "plain", NULL);
    while (wait(NULL) > 0) {}
    for (int descriptor = 3; descriptor < 100; descriptor++) close(descriptor);
    FILE *own[8];
    for (int i = 0; i < 8; i++) own[i] = tmpfile();
    plain();
    for (int i = 0; i < 8; i++) OK(lseek(fileno(own[i]), 0, SEEK_END));
}

// Wrong calls, which the platform refuses, before a right launch.
static void mistakes(void) {
    cl_kernel add = kernel_of(build(ADD, ""), "add");
    cl_mem out = filled(0);
    size_t items = N, uneven = 1000;
    cl_int codes[] = {
        clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL),
        clSetKernelArg(add, 9, 4, (void *)8),
        clSetKernelArg(add, 2, 1 << 19, &items),
        clEnqueueReadBuffer(queue, out, CL_TRUE, 8, BYTES, ramp, 0, NULL, NULL),
        clEnqueueNDRangeKernel(queue, bind(add, out, out, 1), 1, NULL, &items, &uneven, 0, NULL, NULL),
        clCreateBuffer(context, 0, 0, NULL, NULL) ? 0 : -1,
    };
    mix(codes, sizeof codes);
    run(add, N);
    mix_buffer(out);
}

// Leaves the upper half of a buffer unwritten, in the way that NUMBER picks; from 10 up it writes all of it.
static void halves(void) {
    cl_program program = build("kernel void put(global int *x) { x[get_global_id(0)] = 1; }\n"
                               "kernel void use(global int *x, global int *y) {\n"
                               "    if (x[get_global_id(0)] > 0) y[get_global_id(0)] = 1;\n"
                               "}", "");
    cl_kernel put = kernel_of(program, "put"), use = kernel_of(program, "use");
    cl_mem x = fresh(BYTES), y = filled(0), other = fresh(BYTES);
    size_t size = number < 10 ? BYTES / 2 : BYTES, origin[3] = {0}, region[3] = {64, size / 64, 1};
    switch (number % 10) {
    case 0: OK(clEnqueueWriteBuffer(queue, part(x, 0, size), CL_TRUE, 0, size, ramp, 0, NULL, NULL)); break;
    case 1: OK(clEnqueueWriteBufferRect(queue, x, CL_TRUE, origin, origin, region, 0, 0, 0, 0, ramp, 0, NULL, NULL)); break;
    case 2:
        OK(clEnqueueFillBuffer(queue, other, ramp, 4, 0, size, 0, NULL, NULL));
        OK(clEnqueueCopyBuffer(queue, other, x, 0, 0, BYTES, 0, NULL, NULL));
        break;
    case 3: {
        void *mapped = MADE(clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, &error));
        OK(clEnqueueUnmapMemObject(queue, x, memcpy(mapped, ramp, size), 0, NULL, NULL));
        break;
    }
    case 4:
        ARG(put, 0, x);
        run(put, size / 4);
    }
    ARG(use, 0, x);
    ARG(use, 1, y);
    run(use, N);
    OK(clFinish(queue));
}

static void crash(void) {
    cl_kernel add = kernel_of(build("kernel void add(global int *out, global int *in, int far) {\n"
                                    "    out[(long)far << 40] = *in;\n}", ""), "add");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    run(bind(add, filled(0), filled(0), 0), 1);
    run(bind(add, filled(0), filled(0), 1 << 20), 1);
    OK(clFinish(queue));
}

// NUMBER launches, each of which reads one unchanged MiB and changes a little.
static void steady(void) {
    static int noise[1 << 18];
    for (int i = 0; i < 1 << 18; i++) noise[i] = rand();
    cl_mem out = filled(0), in = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof noise, noise, &error));
    cl_kernel add = bind(kernel_of(build(ADD, ""), "add"), out, in, 1);
    for (int i = 0; i < number; i++) run(add, 64);
    mix_buffer(out);
}

// Launches under a limit on the size of files, which a write past it meets as one would a full disk.
static void cramped(void) {
    cl_mem out = filled(0);
    cl_kernel add = bind(kernel_of(build(ADD, ""), "add"), out, filled(0), 1);
    run(add, N);
    OK(clFinish(queue));
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){40 << 10, 40 << 10});
    for (int i = 0; i < 100; i++) run(add, N);
    mix_buffer(out);
}

// Launches without end. Each kernel says when it has begun. A thread kills the process group, warptape too if
// NUMBER is odd, NUMBER microseconds after the first.
static void *kill_later(void *unused) {
    usleep(number);
    kill(number % 2 ? 0 : getpid(), SIGKILL);
    return NULL;
}

static void doomed(void) {
    cl_kernel tell = kernel_of(build("kernel void add(global int *out, global int *in, int n) {\n"
                                     "    printf(\"%d\\n\", n); out[n % 1024] = in[n % 1024] + n; }", ""), "add");
    cl_mem out = filled(0), in = filled(0);
    for (int n = 1;; n++) {
        run(bind(tell, out, in, n), 1);
        if (n == 1) OK(clFinish(queue)), pthread_create(&(pthread_t){0}, NULL, kill_later, NULL);
    }
}

int main(int count, char **arguments) {
#define SCENE(name) {#name, name}
    struct { const char *name; void (*play)(void); } scenes[] = {
        SCENE(plain), SCENE(buffers), SCENE(images), SCENE(svm), SCENE(programs), SCENE(cached), SCENE(gated),
        SCENE(callback), SCENE(threads), SCENE(family), SCENE(mistakes), SCENE(halves), SCENE(crash),
        SCENE(steady), SCENE(cramped), SCENE(doomed),
    };
    words = arguments;
    number = count > 2 ? atol(words[2]) : 0;
    for (int i = 0; i < N; i++) ramp[i] = i * i * 40503u;
    alarm(120);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (count > 1 && !strcmp(words[1], scenes[i].name)) {
            set_up();
            scenes[i].play();
            printf("%08x\n", hash);
            return 0;
        }
    return 98;
}
