// What the benchmark's two hosts share: the input, the clock, and the line of results.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef union { float real; unsigned whole; } Word;

#define CHECK(status) check(status, __FILE__, __LINE__)

static void check(int status, const char *file, int line) {
    if (status == 0) return;
    fprintf(stderr, "%s:%d: error %d\n", file, line, status);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Not getrusage, whose figure can be that of the process that started this one.
static long peak_kib(void) {
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kib);
    return kib;
}

static Word *input(size_t n) {
    Word *words = (Word *)malloc(n * sizeof(Word));
    unsigned long long random = 1;
    for (size_t i = 0; i < n; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        words[i].real = (random >> 40) / 16777216.0f;
    }
    return words;
}

// Prints a checksum of the output, the process's peak memory in KiB, and the seconds that each launch took.
static void report(const Word *output, size_t n, const char *type, const double *seconds, int launches) {
    // Weighted, so that right values in wrong places show.
    double checksum = 0;
    int integers = strcmp(type, "uint") == 0;
    for (size_t i = 0; i < n; i++) checksum += (1 + i % 256) * (integers ? (double)output[i].whole : output[i].real);
    printf("%.17g %ld", checksum, peak_kib());
    for (int launch = 0; launch < launches; launch++) printf(" %.9f", seconds[launch]);
    printf("\n");
}
