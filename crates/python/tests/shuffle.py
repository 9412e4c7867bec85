"""A random program, whose launches hand unwritten bytes on to each other. Its argument is the seed."""

import random
import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void count(global int *in, global int *out) { out[get_global_id(0)] = 1; }
kernel void move(global int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void use(global int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)] + 1; }
kernel void leak(global int *in, global int *out) {
    local int scratch[64];
    out[get_global_id(0)] = scratch[get_local_id(0)];
}
"""

random.seed(sys.argv[1])
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernels = cl.Program(context, SOURCE).build().all_kernels()
buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 512) for _ in range(5)]
buffers += [buffers[0][:256], buffers[1][256:]]
for _ in range(60):
    source, target = random.sample(buffers, 2)
    count, what = random.randint(1, 64), random.random()
    if what < 0.6:
        random.choice(kernels)(queue, (count,), (count,), source, target)
    elif what < 0.8 and {buffers.index(source), buffers.index(target)} not in ({0, 5}, {1, 6}):
        cl.enqueue_copy(queue, target, source, byte_count=4 * count)
    else:
        cl.enqueue_copy(queue, target, np.zeros(random.choice([count, target.size // 4]), np.int32))
queue.finish()
