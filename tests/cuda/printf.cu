//@ prints: before|block 1: 2.50 -7 text ff|after|
#include "case.h"

__global__ void speak(const char *text) {
    if (blockIdx.x == 1 && threadIdx.x == 3) printf("block %d: %.2f %lld %s %x\n", blockIdx.x, 2.5f, -7ll, text, 255);
}

int main() {
    Array<char> text(5, [](int i) { return "text"[i]; });
    puts("before");
    speak<<<2, 8>>>(text);
    CHECK(cudaDeviceSynchronize());
    puts("after");
    return 0;
}
