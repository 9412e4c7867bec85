"""Bugs and their twins in PyOpenCL, in the form that calls.c describes. Usage: arrays.py bug|twin"""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array

bug = sys.argv[1] == "bug"
context = cl.create_some_context(interactive=False)
first, second = cl.CommandQueue(context), cl.CommandQueue(context)
source = "kernel void fill(global int *out, int value) { out[get_global_id(0)] = value; }"
fill = cl.Kernel(cl.Program(context, source).build(), "fill")
host = np.zeros(256, np.int32)
result = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)

ran = fill(first, (256,), None, result, np.int32(1))
cl.enqueue_copy(second, host, result, wait_for=[] if bug else [ran])  # ~ unordered error (`result`)
first.finish()

# An array's own operations wait for its events; a plain launch does not.
array = pyopencl.array.zeros(first, 256, np.int32)
waits = [] if bug else array.events
fill(second, (256,), None, array.data, np.int32(1), wait_for=waits).wait()  # ~ unordered error `fill` writes
array.finish()

try:
    fill.set_arg(1, np.int64(1) if bug else np.int32(1))  # ~ api warning is given 8 bytes
    cl.enqueue_nd_range_kernel(first, fill, (256,), (100,))
except cl.Error:
    cl.enqueue_copy(first, host, result)
