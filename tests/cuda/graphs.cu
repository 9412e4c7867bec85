#include "case.h"

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }

cudaStream_t trunk, branch;
cudaEvent_t forked, joined;

cudaGraph_t capture(int *data, int *pinned, int amount) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
    add<<<1, 64, 0, trunk>>>(data, amount);
    CHECK(cudaEventRecord(forked, trunk));
    CHECK(cudaStreamWaitEvent(branch, forked));
    add<<<1, 32, 0, trunk>>>(data, 10);
    add<<<1, 32, 0, branch>>>(data + (bug() ? 16 : 32), 10); //~[1] unordered
    CHECK(cudaEventRecord(joined, branch));
    CHECK(cudaStreamWaitEvent(trunk, joined));
    CHECK(cudaMemcpyAsync(pinned, data, 256, cudaMemcpyDeviceToHost, trunk));
    CHECK(cudaStreamEndCapture(trunk, &graph));
    return graph;
}

int main() {
    Array<int> data(64, identity);
    int *pinned;
    size_t nodes;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaMallocHost(&pinned, 256));
    CHECK(cudaStreamCreate(&trunk));
    CHECK(cudaStreamCreate(&branch));
    CHECK(cudaEventCreate(&forked));
    CHECK(cudaEventCreate(&joined));
    cudaGraph_t first = capture(data, pinned, 1), second = capture(data, pinned, 100), spoilt;
    EXPECT_EACH(data, i);
    CHECK(cudaGraphGetNodes(first, nullptr, &nodes));
    CHECK(cudaGraphInstantiate(&executable, first));
    CHECK(cudaGraphDestroy(first));
    CHECK(cudaGraphLaunch(executable, trunk));
    CHECK(cudaGraphLaunch(executable, 0));
    CHECK(cudaGraphExecUpdate(executable, second, &result));
    CHECK(cudaGraphLaunch(executable, trunk));
    CHECK(cudaStreamSynchronize(trunk));
    for (int i = 0; i < 64 && !bug(); i++) EXPECT(pinned[i] == i + 132 && nodes == 4);

    CHECK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
    FAILS(cudaStreamSynchronize(trunk), cudaErrorStreamCaptureUnsupported);
    FAILS(cudaStreamEndCapture(trunk, &spoilt), cudaErrorStreamCaptureInvalidated);
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(second));
    for (cudaEvent_t event : {forked, joined}) CHECK(cudaEventDestroy(event));
    for (cudaStream_t stream : {trunk, branch}) CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFreeHost(pinned));
    return 0;
}
