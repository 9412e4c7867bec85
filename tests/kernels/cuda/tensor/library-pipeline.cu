// libcu++'s pipeline, whose last thread destroys its barriers. With -G it cuts generic addresses short.
//@ options: -arch=sm_80 -w
//@ also: -G
//@ checks: all
//@ buffer in: int[64] = i
//@ buffer out: int[64]
//@ launch: turn(in, out) global=64 local=64
//@ expect out = 63 - i
#include <cooperative_groups.h>
#include <cuda/pipeline>

__global__ void turn(const int *in, int *out) {
    __shared__ int tile[64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    auto block = cooperative_groups::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    pipeline.producer_acquire();
    cuda::memcpy_async(block, tile, in, sizeof tile, pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    out[threadIdx.x] = tile[63 - threadIdx.x];
    pipeline.consumer_release();
}
