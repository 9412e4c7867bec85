#include "case.h"

__device__ int bias[64];
__global__ void add(int *data, int amount) { data[threadIdx.x] += amount + bias[threadIdx.x]; }

struct Add : cudaKernelNodeParams {
    int *data, amount;
    void *arguments[2] = {&data, &amount};
    Add(int *data, int amount) : cudaKernelNodeParams{(void *)add, 1, 32, 0, arguments}, data(data), amount(amount) {}
};

int *pinned, total;
void sum(void *to) { *(int *)to = pinned[0] + pinned[63]; }

int main() {
    Array<int> data(64), steps(64, identity);
    cudaGraph_t graph, cycle;
    cudaGraphExec_t executable, refused;
    cudaGraphNode_t fetch, clear, upload, fork, halves[2], host, all[8];
    cudaGraphNodeType type;
    size_t count = 8;
    CHECK(cudaMallocHost(&pinned, 256));
    CHECK(cudaGraphCreate(&graph, 0));

    // The copy out is added first, and its edges last.
    CHECK(cudaGraphAddMemcpyNode1D(&fetch, graph, nullptr, 0, pinned, data, 256, cudaMemcpyDeviceToHost));
    cudaMemsetParams fill = {data.device, 0, 1000, 4, 64, 1};
    CHECK(cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &fill));
    CHECK(cudaGraphAddMemcpyNodeToSymbol(&upload, graph, nullptr, 0, bias, steps, 256, 0, cudaMemcpyDefault));
    cudaGraphNode_t roots[] = {clear, upload}, twice[] = {fetch, fetch};
    CHECK(cudaGraphAddEmptyNode(&fork, graph, roots, 2));
    Add low(data, 1), high(data + (bug() ? 16 : 32), 2), other(data, 500);
    CHECK(cudaGraphAddKernelNode(&halves[0], graph, &fork, 1, &low));
    CHECK(cudaGraphAddKernelNode(&halves[1], graph, &fork, 1, &high)); //~[1] unordered
    low.amount = 77;
    CHECK(cudaGraphAddDependencies(graph, halves, twice, nullptr, 2));
    cudaHostNodeParams call = {sum, &total};
    CHECK(cudaGraphAddHostNode(&host, graph, &fetch, 1, &call));
    CHECK(cudaGraphGetNodes(graph, all, &count));
    CHECK(cudaGraphNodeGetType(fork, &type));
    EXPECT(count == 7 && all[1] == clear && !all[7] && type == cudaGraphNodeTypeEmpty);

    CHECK(cudaGraphInstantiate(&executable, graph));
    auto expect_total = [&](int wanted) {
        CHECK(cudaGraphLaunch(executable, 0));
        CHECK(cudaDeviceSynchronize());
        EXPECT(bug() || total == wanted);
    };
    expect_total(1001 + 1033);
    // A change to the graph reaches the executable one only by an update, which undoes that one's own.
    fill.value = 2000;
    CHECK(cudaGraphMemsetNodeSetParams(clear, &fill));
    CHECK(cudaGraphExecKernelNodeSetParams(executable, halves[0], &other));
    expect_total(1500 + 1033);
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaGraphExecUpdate(executable, graph, &result));
    expect_total(2001 + 2033);

    CHECK(cudaGraphCreate(&cycle, 0));
    CHECK(cudaGraphAddEmptyNode(&all[0], cycle, nullptr, 0));
    CHECK(cudaGraphAddEmptyNode(&all[1], cycle, all, 1));
    CHECK(cudaGraphAddDependencies(cycle, all + 1, all, nullptr, 1));
    FAILS(cudaGraphInstantiate(&refused, cycle), cudaErrorInvalidValue);
    FAILS(cudaGraphAddEmptyNode(&all[2], cycle, &fork, 1), cudaErrorInvalidValue);
    FAILS(cudaGetLastError(), cudaErrorInvalidValue);
    CHECK(cudaGraphExecDestroy(executable));
    for (cudaGraph_t each : {graph, cycle}) CHECK(cudaGraphDestroy(each));
    CHECK(cudaFreeHost(pinned));
    return 0;
}
