"""PyOpenCL's arrays, reductions and scans. Prints how many programs came from its binary cache."""

import logging

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from pyopencl.scan import InclusiveScanKernel

messages = []
cache_log = logging.getLogger("pyopencl.cache")
cache_log.setLevel(logging.DEBUG)
cache_log.addFilter(lambda record: messages.append(record.getMessage()))

queue = cl.CommandQueue(cl.Context(dev_type=cl.device_type.GPU))
host = np.arange(3000, dtype=np.int32) % 17
array = cl_array.to_device(queue, host)
assert ((2 * array + array).get() == 3 * host).all()
assert cl_array.sum(array).get() == host.sum()
InclusiveScanKernel(queue.context, np.int32, "a+b", neutral="0")(array)
assert (array.get() == host.cumsum()).all()
print(sum("cache hit" in message for message in messages))
