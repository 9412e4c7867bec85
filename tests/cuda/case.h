// What the CUDA test programs share. Each checks its own results, and passes on a real GPU too.
#pragma once

#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <pthread.h>
#include <unistd.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (void)(fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), exit(9)))
#define FAILS(call, wanted) expect_status((call), (wanted), __FILE__, __LINE__)
#define CHECK(call) FAILS(call, 0)

inline void expect_status(int status, int wanted, const char *file, int line) {
    if (status != wanted) {
        fprintf(stderr, "%s:%d: status %d in place of %d\n", file, line, status, wanted);
        exit(9);
    }
}

// Which of its bugs the program is to have; 0 for none.
inline int bug() { return getenv("BUG") ? atoi(getenv("BUG")) : 0; }

// Device memory, with a copy on the host that `fetch` brings up to date.
template <class T> struct Array {
    T *device, *host;
    int count;

    explicit Array(int count) : host(new T[count]()), count(count) { CHECK(cudaMalloc(&device, count * sizeof(T))); }
    template <class F> Array(int count, F value) : Array(count) {
        for (int i = 0; i < count; i++) host[i] = value(i);
        CHECK(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
    }
    Array(const Array &) = delete;
    ~Array() {
        CHECK(cudaFree(device));
        delete[] host;
    }
    operator T *() const { return device; }
    const T *fetch() {
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }
};

#define EXPECT_EACH(array, value) \
    for (int i = ((array).fetch(), 0); i < (array).count; i++) EXPECT((array).host[i] == (value))

inline int zero(int) { return 0; }
inline int identity(int i) { return i; }
