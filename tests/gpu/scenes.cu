// What a compiled CUDA program can do, a scene at a time: `scenes NAME`. Each scene checks its own results.
#include <cooperative_groups.h>
#include <cuda.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d fails\n", __LINE__), exit(9)))
#define OK(call) REQUIRE((call) == 0)

const int N = 256, BYTES = N * sizeof(int);

__global__ void add(int *values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

void expect(const int *values, int wanted) {
    int last;
    OK(cudaMemcpy(&last, values + N - 1, sizeof last, cudaMemcpyDefault));
    REQUIRE(last == wanted);
}

int *zeros() {
    int *d_values;
    OK(cudaMalloc(&d_values, BYTES));
    OK(cudaMemset(d_values, 0, BYTES));
    return d_values;
}

struct Node {
    Node *next;
    int value;
};

__constant__ int weights[2];
__device__ int calls = 40;

__global__ void walk(const Node *node, int *sum, const int *counter) {
    for (; node; node = node->next) *sum += weights[1] * node->value;
    *sum += *counter;
    calls++;
}

// Pointers in memory, a pointer to a variable, and an allocation that the launch cannot reach.
void pointers() {
    int *unreached = zeros(), *sum = zeros(), *counter, given[] = {0, 10}, made;
    Node *head = nullptr;
    for (int value = 1; value <= 3; value++) {
        Node node = {head, value};
        OK(cudaMalloc(&head, sizeof node));
        OK(cudaMemcpy(head, &node, sizeof node, cudaMemcpyHostToDevice));
    }
    OK(cudaMemcpyToSymbol(weights, given, sizeof given));
    OK(cudaGetSymbolAddress((void **)&counter, calls));
    for (int round = 0; round < 2; round++) walk<<<1, 1>>>(head, sum + N - 1, counter);
    expect(sum, 60 + 40 + 60 + 41);
    OK(cudaMemcpyFromSymbol(&made, calls, sizeof made));
    REQUIRE(made == 42);
    OK(cudaFree(unreached));
}

void allocators() {
    int *managed, *pinned, *ordered;
    OK(cudaMallocManaged(&managed, BYTES));
    OK(cudaMallocHost(&pinned, BYTES));
    memset(managed, 0, BYTES);
    memset(pinned, 0, BYTES);
    OK(cudaMallocAsync(&ordered, BYTES, 0));
    OK(cudaMemcpy2DAsync(ordered, 64, pinned, 64, 64, BYTES / 64, cudaMemcpyHostToDevice));

    // One array in two pieces of virtual memory.
    const size_t PAGE = 2 << 20;
    CUdeviceptr base;
    CUmemAllocationProp where = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OK(cuMemAddressReserve(&base, 1 << 30, 0, 0, 0));
    for (int piece = 0; piece < 2; piece++) {
        CUmemGenericAllocationHandle memory;
        OK(cuMemCreate(&memory, PAGE, &where, 0));
        OK(cuMemMap(base + piece * PAGE, PAGE, 0, memory, 0));
    }
    OK(cuMemSetAccess(base, 2 * PAGE, &access, 1));
    OK(cuMemsetD32(base, 0, 2 * PAGE / 4));
    for (int *values : {managed, pinned, ordered, (int *)(base + PAGE) - N / 2}) {
        add<<<2, N / 2>>>(values, 3);
        expect(values, 3);
    }
    OK(cudaFreeAsync(ordered, 0));
    OK(cudaFreeHost(pinned));
    OK(cudaFree(managed));
}

void threads() {
    auto work = [](void *) -> void * {
        int *values = zeros();
        cudaStream_t streams[2] = {cudaStreamPerThread};
        cudaEvent_t done;
        OK(cudaDeviceSynchronize());
        OK(cudaStreamCreateWithFlags(&streams[1], cudaStreamNonBlocking));
        OK(cudaEventCreate(&done));
        for (int round = 0; round < 4; round++) {
            add<<<1, N, 0, streams[round % 2]>>>(values, 1);
            OK(cudaEventRecord(done, streams[round % 2]));
            OK(cudaStreamWaitEvent(streams[1 - round % 2], done));
        }
        OK(cudaEventSynchronize(done));
        expect(values, 4);
        OK(cudaEventDestroy(done));
        OK(cudaStreamDestroy(streams[1]));
        OK(cudaFree(values));
        return nullptr;
    };
    pthread_t others[3];
    for (auto &other : others) OK(pthread_create(&other, nullptr, work, nullptr));
    for (auto other : others) OK(pthread_join(other, nullptr));
}

__global__ void reverse(int *values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = i;
    cooperative_groups::this_grid().sync();
    int mirrored = values[N - 1 - i];
    cooperative_groups::this_grid().sync();
    values[i] = mirrored + 5;
}

void cooperative() {
    int *values = zeros();
    void *arguments[] = {&values};
    OK(cudaLaunchCooperativeKernel((void *)reverse, 4, N / 4, arguments));
    expect(values, 5);
}

void graph() {
    int *values = zeros();
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, N, 0, stream>>>(values, 2);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&runnable, graph));
    OK(cudaGraphLaunch(runnable, stream));
    add<<<1, N, 0, stream>>>(values, 1);
    expect(values, 3);
}

__global__ void scatter(int *values, const int *places) { values[places[threadIdx.x]] = 1; }

void fault() {
    int *values = zeros(), *places = zeros();
    add<<<1, 1>>>(places + 7, 1 << 30);
    scatter<<<1, N>>>(values, places);
    REQUIRE(cudaDeviceSynchronize() != cudaSuccess);
}

__global__ void await(volatile int *flag) {
    while (!*flag) {}
}

// The kernel cannot end before its launch has returned.
void waiting() {
    int *flag;
    OK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    await<<<1, 1>>>(flag);
    *(volatile int *)flag = 1;
    OK(cudaDeviceSynchronize());
}

__global__ void sample(int *values, cudaTextureObject_t texture) {
    values[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x) + 1;
}

void textures() {
    int *texels = zeros(), *values = zeros();
    cudaResourceDesc memory = {cudaResourceTypeLinear};
    memory.res.linear = {texels, cudaCreateChannelDesc<int>(), BYTES};
    cudaTextureDesc plain = {};
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &memory, &plain, nullptr));
    add<<<1, N>>>(texels, 6);
    sample<<<1, N>>>(values, texture);
    expect(values, 7);
}

int main(int count, char **words) {
#define SCENE(name) if (count == 2 && !strcmp(words[1], #name)) return name(), 0
    SCENE(pointers);
    SCENE(allocators);
    SCENE(threads);
    SCENE(cooperative);
    SCENE(graph);
    SCENE(fault);
    SCENE(waiting);
    SCENE(textures);
    return 8;
}
