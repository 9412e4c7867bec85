// Cooperative groups and libcu++'s atomics.
//@ options: -arch=sm_80
//@ buffer a: int[192]
//@ buffer b: int[192]
//@ launch: grid(a, b) global=192 local=64 cooperative
//@ expect b = 191 - i
//@ expect a = i
//@ launch: tiles(a, b) global=64 local=64
//@ expect a[0..64] = i / 8 * 64 + 28
//@ expect b[0..64] = i % 3 ? 0 : i % 32 / 3 + 1000 * 11
//@ buffer flag: int[1] = 0
//@ launch: message(flag, a) global=2 local=1
//@ expect a[0..2] = 42, 43
//@ launch: wide(a) global=128 local=128 shared=24
//@ expect a[0..128] = 24 + 2016 + i / 64 * 4096
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda/ptx>

namespace cg = cooperative_groups;

__global__ void grid(int *a, int *b) {
    cg::grid_group all = cg::this_grid();
    int i = all.thread_rank(), last = all.size() - 1;
    a[i] = i;
    all.sync();
    b[i] = a[last - i];
    all.sync();
    a[i] = b[last - i];
}

__global__ void tiles(int *a, int *b) {
    cg::thread_block block = cg::this_thread_block();
    int i = block.thread_rank();
    a[i] = cg::reduce(cg::tiled_partition<8>(block), i, cg::plus<int>());
    b[i] = 0;
    block.sync();
    if (i % 3 == 0) {
        cg::coalesced_group here = cg::coalesced_threads();
        b[i] = here.thread_rank() + 1000 * here.size();
    }
}

__global__ void message(int *flag, int *data) {
    cuda::atomic_ref<int, cuda::thread_scope_device> ready(*flag);
    if (blockIdx.x == 1) {
        data[0] = 42;
        ready.store(1, cuda::memory_order_release);
    } else {
        while (!ready.load(cuda::memory_order_acquire)) {}
        data[1] = data[0] + 1;
    }
}

__global__ void wide(int *out) {
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    // The library lets all threads of a warp write their sum.
    int sum = cg::reduce(tile, int(threadIdx.x), cg::plus<int>()); //~ race note "same value"
    out[threadIdx.x] = sum + cuda::ptx::get_sreg_dynamic_smem_size();
}
