"""Runs `kernels.cl` on PoCL, in the working directory. An argument `NAME,X,Y,x,y` is a launch, which writes `NAME`."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

[platform] = [platform for platform in cl.get_platforms() if "Portable" in platform.name]
queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
program = cl.Program(queue.context, Path("kernels.cl").read_text()).build("-cl-std=CL3.0 -w")
given = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.fromfile("input", np.uint8))
for name, *sizes in (launch.split(",") for launch in sys.argv[1:]):
    width, height, *group = map(int, sizes)
    output = np.empty(64 * width * height, np.uint8)
    held = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, output.nbytes)
    cl.Kernel(program, name)(queue, (width, height), group, given, held)
    cl.enqueue_copy(queue, output, held)
    output.tofile(name)
