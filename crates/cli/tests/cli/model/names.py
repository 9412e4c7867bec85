"""Makes buffers in the ways that PyOpenCL programs do."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
values = np.arange(16, dtype=np.float32)
flags = cl.mem_flags


def make():
    return cl.Buffer(context, flags.READ_WRITE, 64)


d_a = cl.Buffer(
    context,
    flags.READ_ONLY | flags.COPY_HOST_PTR,
    hostbuf=values,
)
d_b = make()
field = cla.to_device(queue, values)
program = cl.Program(context, "kernel void k(global float *out) { *out = 1; }").build()
done = program.k(queue, (1,), None, cl.Buffer(context, flags.WRITE_ONLY, 4))
done.wait()
