#include "case.h"
#include <cooperative_groups.h>

__global__ void rotate(int *data, int *spare) {
    auto grid = cooperative_groups::this_grid();
    int i = grid.thread_rank(), n = grid.size();
    for (int round = 0; round < 2; round++) {
        spare[i] = data[(i + 40) % n];
        grid.sync();
        data[i] = cooperative_groups::tiled_partition<4>(cooperative_groups::this_thread_block()).shfl_xor(spare[i], 1);
        grid.sync();
    }
}

int main() {
    int can;
    CHECK(cudaDeviceGetAttribute(&can, cudaDevAttrCooperativeLaunch, 0));
    EXPECT(can);
    Array<int> data(128, identity), spare(128);
    void *arguments[] = {&data.device, &spare.device};
    CHECK(cudaLaunchCooperativeKernel(rotate, 4, 32, arguments));

    cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative};
    attribute.val.cooperative = 1;
    cudaLaunchConfig_t configuration = {4, 32, 0, 0, &attribute, 1};
    CHECK(cudaLaunchKernelEx(&configuration, rotate, data.device, spare.device));
    EXPECT_EACH(data, (i + 160) % 128);
    FAILS(cudaLaunchCooperativeKernel(rotate, 1 << 20, 32, arguments), cudaErrorCooperativeLaunchTooLarge);
    FAILS(cudaGetLastError(), cudaErrorCooperativeLaunchTooLarge);
    return 0;
}
