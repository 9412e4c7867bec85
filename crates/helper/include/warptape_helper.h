/* Prints and sums device memory from a host program, and tells warptape of labels, markers and pools.
 *
 *     cc app.c $(warptape helper)
 *
 * Every function may be called from any thread, and needs no warptape command around the program. What one call
 * prints is never interleaved with another's. With WARPTAPE_DISABLE defined, the macros at the end evaluate
 * nothing and need no library. It is C99 and C++11, and needs no header of OpenCL's or CUDA's. */
#ifndef WARPTAPE_HELPER_H
#define WARPTAPE_HELPER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <complex>
#include <type_traits>
#include <vector>
extern "C" {
#endif

typedef enum warptape_type {
    WARPTAPE_I8 = 1, WARPTAPE_I16, WARPTAPE_I32, WARPTAPE_I64,
    WARPTAPE_U8, WARPTAPE_U16, WARPTAPE_U32, WARPTAPE_U64,
    WARPTAPE_F16, WARPTAPE_BF16, WARPTAPE_F32, WARPTAPE_F64,
    WARPTAPE_C64, /* two floats, the real part first */
    WARPTAPE_C128
} warptape_type;

/* What the functions that return an int give. All but the first are also explained on stderr. */
enum { WARPTAPE_AGREES = 0, WARPTAPE_MISMATCH, WARPTAPE_BAD_ARGUMENT, WARPTAPE_DEVICE_FAILED };

/* Where elements are. Make one with the functions below. Reading a device's waits for its queue or stream. */
typedef struct warptape_memory {
    int kind;
    void *queue;
    const void *handle;
    size_t offset;
} warptape_memory;

struct _cl_command_queue;
struct _cl_mem;
struct CUstream_st;

static inline warptape_memory warptape_host(const void *pointer) {
    warptape_memory memory = {0, NULL, pointer, 0};
    return memory;
}

static inline warptape_memory warptape_opencl(struct _cl_command_queue *queue, struct _cl_mem *buffer) {
    warptape_memory memory = {1, queue, buffer, 0};
    return memory;
}

static inline warptape_memory warptape_cuda(struct CUstream_st *stream, const void *pointer) {
    warptape_memory memory = {2, stream, pointer, 0};
    return memory;
}

static inline warptape_memory warptape_offset(warptape_memory memory, size_t bytes) {
    memory.offset += bytes;
    return memory;
}

/* Both are optional, and harmless to repeat. With WARPTAPE_ABORT, a checksum that fails ends the process. */
enum { WARPTAPE_ABORT = 1 };
void warptape_setup(unsigned flags);
void warptape_teardown(void);

/* The text and a newline on stdout; `Trace: [text]` on stdout; the same on stderr. All appear in a recording. */
void warptape_message(const char *text);
void warptape_trace_info(const char *text);
void warptape_trace_error(const char *text);

/* `label:`, then the rows. Under recording, the label names the buffer. */
int warptape_print(const char *label, warptape_memory memory, warptape_type type, size_t rows, size_t columns);

/* Sums `count` elements on the host, and holds `*value` to that. Nothing agrees with a NaN. The default
 * tolerance is what a tree of additions in `type` can lose. */
#define WARPTAPE_DEFAULT_TOLERANCE (-1.0)
int warptape_checksum(warptape_memory memory, warptape_type type, size_t count, const void *value,
                      warptape_type value_type, double tolerance, const char *file, int line);

/* Names a buffer in a recording and in findings. A pointer must be the start of its allocation. */
void warptape_label(warptape_memory memory, const char *name);

/* Open and close a marker in a recording's flow. */
void warptape_begin(const char *text);
void warptape_end(const char *text);

/* Declare the blocks that a pool gives out of a larger allocation of CUDA's or of OpenCL's SVM. The memory check
 * then holds a kernel's pointer argument to its block. Launches that are already enqueued may use a freed one. */
void warptape_pool_allocated(const void *block, size_t bytes);
void warptape_pool_freed(const void *block);

/* For the macros. A long double holds any integer of 64 bits. */
static inline int warptape_checksum_parts_(warptape_memory memory, warptape_type type, size_t count, long double re,
                                           long double im, double tolerance, const char *file, int line) {
    double parts[2];
    if (type <= WARPTAPE_U64 && im == 0 && re >= -9223372036854775808.0L && re < 18446744073709551616.0L) {
        uint64_t bits = re < 0 ? (uint64_t)(int64_t)re : (uint64_t)re;
        if (re == (re < 0 ? (long double)(int64_t)bits : (long double)bits))
            return warptape_checksum(memory, type, count, &bits, re < 0 ? WARPTAPE_I64 : WARPTAPE_U64, tolerance, file, line);
    }
    parts[0] = (double)re;
    parts[1] = (double)im;
    return warptape_checksum(memory, type, count, parts, type >= WARPTAPE_C64 || im != 0 ? WARPTAPE_C128 : WARPTAPE_F64,
                             tolerance, file, line);
}

static inline int warptape_nothing_(void) { return 0; }

#ifdef __cplusplus
}

struct __half;
struct __nv_bfloat16;
struct float2;
struct double2;

namespace warptape {

/* Specialise it for a type of your own that has one of these layouts. */
template <class T> struct type_of {
    static_assert(std::is_integral<T>::value && sizeof(T) <= 8, "warptape::type_of does not know this type");
    static constexpr warptape_type value = warptape_type(
        (std::is_signed<T>::value ? WARPTAPE_I8 : WARPTAPE_U8) + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4));
};
template <warptape_type Type> using type_is = std::integral_constant<warptape_type, Type>;
template <class T> struct type_of<const T> : type_of<T> {};
template <> struct type_of<float> : type_is<WARPTAPE_F32> {};
template <> struct type_of<double> : type_is<WARPTAPE_F64> {};
template <> struct type_of<std::complex<float>> : type_is<WARPTAPE_C64> {};
template <> struct type_of<std::complex<double>> : type_is<WARPTAPE_C128> {};
template <> struct type_of<__half> : type_is<WARPTAPE_F16> {};
template <> struct type_of<__nv_bfloat16> : type_is<WARPTAPE_BF16> {};
template <> struct type_of<float2> : type_is<WARPTAPE_C64> {};
template <> struct type_of<double2> : type_is<WARPTAPE_C128> {};

/* Memory that knows its type, and on the host perhaps its length. */
struct array {
    warptape_memory memory;
    warptape_type type;
    size_t length;

    operator warptape_memory() const { return memory; }

    bool holds(size_t rows, size_t columns) const {
        if (length == SIZE_MAX || columns == 0 || rows <= length / columns) return true;
        warptape_trace_error("warptape: more elements are asked for than the vector has");
        return false;
    }
};

template <class T> array host(const T *pointer) { return {warptape_host(pointer), type_of<T>::value, SIZE_MAX}; }

template <class T, class A> array host(const std::vector<T, A> &values) {
    return {warptape_host(values.data()), type_of<T>::value, values.size()};
}

/* `first` counts elements. */
template <class T> array opencl(_cl_command_queue *queue, _cl_mem *buffer, size_t first = 0) {
    return {warptape_offset(warptape_opencl(queue, buffer), first * sizeof(T)), type_of<T>::value, SIZE_MAX};
}

template <class T> array cuda(const T *pointer, CUstream_st *stream = nullptr) {
    return {warptape_cuda(stream, pointer), type_of<T>::value, SIZE_MAX};
}

inline int print(const char *label, array of, size_t rows, size_t columns) {
    return of.holds(rows, columns) ? warptape_print(label, of, of.type, rows, columns) : int(WARPTAPE_BAD_ARGUMENT);
}

template <class T>
int checksum(array of, size_t count, std::complex<T> value, double tolerance = WARPTAPE_DEFAULT_TOLERANCE,
             const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
    if (!of.holds(count, 1)) return WARPTAPE_BAD_ARGUMENT;
    return warptape_checksum_parts_(of, of.type, count, value.real(), value.imag(), tolerance, file, line);
}

inline int checksum(array of, size_t count, long double value, double tolerance = WARPTAPE_DEFAULT_TOLERANCE,
                    const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
    return checksum(of, count, std::complex<long double>(value), tolerance, file, line);
}

/* A marker that lasts as long as this does. */
struct marker {
    explicit marker(const char *text) { warptape_begin(text); }
    marker(const marker &) = delete;
    marker &operator=(const marker &) = delete;
    ~marker() { warptape_end(""); }
};

} // namespace warptape
#endif

/* WARPTAPE(call) is any call above, or nothing if WARPTAPE_DISABLE is defined. WARPTAPE_STATUS is the same for
 * one whose result is wanted, and then gives 0. */
#ifdef WARPTAPE_DISABLE
#define WARPTAPE(...) ((void)sizeof((__VA_ARGS__), 0))
#define WARPTAPE_STATUS(...) (WARPTAPE(__VA_ARGS__), warptape_nothing_())
#else
#define WARPTAPE(...) ((void)(__VA_ARGS__))
#define WARPTAPE_STATUS(...) (__VA_ARGS__)
#endif

#define WARPTAPE_CHECKSUM_WITHIN(memory, type, count, re, im, tolerance) \
    WARPTAPE_STATUS(warptape_checksum_parts_(memory, type, count, re, im, tolerance, __FILE__, __LINE__))
#define WARPTAPE_CHECKSUM_COMPLEX(memory, type, count, re, im) \
    WARPTAPE_CHECKSUM_WITHIN(memory, type, count, re, im, WARPTAPE_DEFAULT_TOLERANCE)
#define WARPTAPE_CHECKSUM(memory, type, count, value) WARPTAPE_CHECKSUM_COMPLEX(memory, type, count, value, 0)

#endif
