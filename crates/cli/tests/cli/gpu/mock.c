// Stands for NVIDIA's driver and CUPTI at once. Device memory is the host's, and the two kernels of program.py are
// written here in C. MOCK_BUSY makes CUPTI taken, and MOCK_TAKEN the addresses that a replay asks for.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef uint64_t word;
enum { INVALID = 1, NO_DEVICE = 100, BAD_PTX = 218, NOT_FOUND = 500, FAULT = 700, SPOILT = 901 };

#ifndef NO_CUPTI
static const char *const names[] = {
    "", "cuMemAlloc_v2", "cuMemFree_v2", "cuMemcpyHtoD_v2", "cuModuleLoadData", "cuModuleGetFunction",
    "cuLaunchKernel", "cuStreamSynchronize", "cuStreamBeginCapture_v2", "cuStreamEndCapture", "cuGraphLaunch"};
enum { COUNT = sizeof names / sizeof *names };
static void (*subscriber)(void *, int, int, void *);
static char enabled[COUNT];

int cuptiGetCallbackName(int domain, unsigned id, const char **name) { return id < COUNT ? *name = names[id], 0 : INVALID; }
int cuptiEnableCallback(int on, word handle, int domain, int id) { return domain == 1 ? enabled[id] = on, 0 : 0; }
int cuptiSubscribe(word *handle, void *callback) { return getenv("MOCK_BUSY") ? 39 : (subscriber = callback, 0); }

static void tell(const char *name, int is_exit, void *arguments, int *result, word *carried) {
    word data[] = {is_exit, (word)name, (word)arguments, (word)result, 0, 1, 1, (word)carried, 0};
    for (int id = 1; id < COUNT; id++)
        if (enabled[id] && !strcmp(name, names[id])) subscriber(NULL, 1, id, data);
}
#else
#define tell(...)
#endif

// `work` is between the two callbacks, which are given the arguments as a struct of `fields`.
#define TRACED(work, fields, ...)                        \
    struct { fields; } arguments = {__VA_ARGS__};        \
    word carried = 0xdead;                               \
    int result = 0;                                      \
    tell(__func__, 0, &arguments, &result, &carried);    \
    result = (work);                                     \
    tell(__func__, 1, &arguments, &result, &carried);    \
    return result

int cuInit(unsigned flags) {
    const char *tool = getenv("CUDA_INJECTION64_PATH"), *visible = getenv("CUDA_VISIBLE_DEVICES");
    int (*inject)(void) = tool ? dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection") : NULL;
    if (inject) inject();
    return visible && !*visible ? NO_DEVICE : 0;
}

int cuDriverGetVersion(int *version) { return *version = 13000, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGetName(char *name) { return strcpy(name, "Mock GPU"), 0; }
int cuDeviceGetAttribute(int *value, int which) { return *value = which == 75 ? 9 : 0, 0; }
int cuDevicePrimaryCtxRetain(word *context) { return *context = 1, 0; }
int cuCtxSetCurrent(void) { return 0; }
int cuEventCreate(void) { return 0; }
int cuEventRecord(void) { return 0; }
int cuEventElapsedTime(float *milliseconds) { return *milliseconds = 0.25, 0; }

// A wait during a capture spoils it, and a fault stays.
static int captured, state;
int cuStreamQuery(void) { return captured ? captured = SPOILT : state; }
int cuStreamSynchronize(word stream) { TRACED(cuStreamQuery(), word stream, stream); }
int cuStreamIsCapturing(word stream, int *status) { return *status = captured != 0, 0; }
int cuStreamBeginCapture_v2(word stream) { TRACED((captured = 1, 0), word stream, stream); }
static int end_capture(int how) { return captured = 0, how == SPOILT ? SPOILT : 0; }
int cuStreamEndCapture(word stream) { TRACED(end_capture(captured), word stream, stream); }
int cuGraphLaunch(word graph, word stream) { TRACED(0, word both[2], {graph, stream}); }

static word map(word at, word size, int access, int flags) {
    return (word)mmap((void *)at, size, access, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static int allocate(word *address, word size) {
    static word next = 0x300000000000;
    *address = map(next, size, PROT_READ | PROT_WRITE, MAP_FIXED);
    return next += 4 << 20, 0;
}

int cuMemAlloc_v2(word *address, word size) { TRACED(allocate(address, size), word *to; word size, address, size); }
int cuMemFree_v2(word address) { TRACED(munmap((void *)address, 4 << 20), word address, address); }
int cuMemcpyAsync(void *to, void *from, word size) { return memcpy(to, from, size), 0; }
int cuMemcpyHtoD_v2(void *to, void *from, word size) { TRACED(cuMemcpyAsync(to, from, size), void *ends[2]; word size, {to, from}, size); }
int cuMemsetD8Async(void *to, char value, word size) { return memset(to, value, size), 0; }
int cuMemAddressReserve(word *address, word size, word alignment, word wanted) {
    return *address = map(getenv("MOCK_TAKEN") ? 0x400000000000 : wanted, size, PROT_NONE, 0), 0;
}
int cuMemCreate(void) { return 0; }
int cuMemMap(word address, word size) { return map(address, size, PROT_NONE, MAP_FIXED) != address; }
int cuMemUnmap(word address, word size) { return cuMemMap(address, size); }
int cuMemSetAccess(void *address, word size) { return mprotect(address, size, PROT_READ | PROT_WRITE); }

// The one module. A function's handle is its name.
static int step = 1, sign;
static const char *const kernels[] = {"add", "chase"};

int cuModuleLoadDataEx(word *module, const char *text) {
    sign = strstr(text, "sub.s32") ? -1 : 1;
    return *module = 7, strstr(text, ".entry") ? 0 : BAD_PTX;
}
int cuModuleLoadData(word *module, char *text) { TRACED(cuModuleLoadDataEx(module, text), void *both[2], {module, text}); }
int cuModuleGetFunction(const char **function, word module, char *name) {
    TRACED((*function = kernels[name[0] == 'c'], 0), void *to; word module; char *name, function, module, name);
}
int cuModuleGetGlobal_v2(int **address, word *size, word module, const char *name) {
    return strcmp(name, "step") ? NOT_FOUND : (*address = &step, *size = sizeof step, 0);
}
int cuFuncGetName(const char **name, const char *function) { return *name = function, 0; }
int cuFuncGetParamInfo(word function, word index, word *offset, word *size) { return index ? INVALID : (*offset = 0, *size = 8, 0); }

static int launch(const char *function, unsigned threads, int **argument) {
    int *values = function == kernels[0] ? *argument : *(int **)*argument;
    if (threads > 1024) return INVALID;
    if (!values) return state = FAULT, 0;
    for (unsigned i = 0; i < threads && !captured; i++) values[i] += sign * step;
    return 0;
}

int cuLaunchKernel(char *f, unsigned gx, unsigned gy, unsigned gz, unsigned x, unsigned y, unsigned z, unsigned shared,
                   word stream, void **each, void **extra) {
    TRACED(launch(f, x, each[0]), char *f; unsigned sizes[7]; word stream; void **lists[2],
           f, {gx, gy, gz, x, y, z, shared}, stream, {each, extra});
}
int cuLaunchKernelEx(unsigned *config, char *f, void **each, void **extra) { return launch(f, config[3], extra[1]); }
