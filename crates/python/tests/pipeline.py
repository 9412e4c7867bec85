"""Eight launches, of which the last are faulty only because of what the first ones left unwritten."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void count(global int *out) { out[get_global_id(0)] = get_global_id(0); }
kernel void move(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void leak(global int *out) {
    local int scratch[8];
    out[get_global_id(0)] = scratch[get_local_id(0)];
}
kernel void twice(global const int *in, global float *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
    if (get_global_id(0) == 0) printf("twice\\n");
}
kernel void overrun(global float *out) { out[get_global_id(0) + 1] = 1; }
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernels = {kernel.function_name: kernel for kernel in cl.Program(context, SOURCE).build().all_kernels()}
half = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
moved = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
copied = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
spoiled = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
result = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)


def launch(name, size, *buffers):
    kernels[name](queue, (size,), (size,), *buffers)


cl.enqueue_copy(queue, spoiled, np.zeros(8, np.int32))
launch("count", 5, half)
launch("leak", 8, spoiled)
launch("overrun", 8, result)
launch("move", 8, half, moved)
cl.enqueue_copy(queue, copied, moved)
launch("twice", 5, copied, result)
launch("overrun", 8, result)
launch("twice", 8, copied, result)
launch("twice", 8, spoiled, result)
cl.enqueue_copy(queue, np.empty(8, np.float32), result)
