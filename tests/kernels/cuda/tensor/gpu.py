#!/usr/bin/env python3
"""Runs a test's launches on a Hopper GPU, and prints its `expect` lines. Buffers start as zeros.

nvcc -cubin -arch=sm_90a mma.cu && gpu.py mma.cu mma.cubin
"""

import ctypes
import re
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

DRIVER = ctypes.CDLL("libcuda.so.1")


def call(name: str, *args: object) -> None:
    if status := getattr(DRIVER, name)(*args):
        sys.exit(f"{name} failed with status {status}")


def main(source: str, cubin: bytes) -> None:
    context, module, function = c_void_p(), c_void_p(), c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", byref(module), cubin)
    buffers = {name: (c_uint64(), int(n)) for name, n in re.findall(r"buffer (\w+): uint\[(\d+)]", source)}
    for address, length in buffers.values():
        call("cuMemAlloc_v2", byref(address), c_size_t(4 * length))
        call("cuMemsetD32_v2", address, 0, c_size_t(length))
    for kernel, names, threads, block in re.findall(
        r"launch: (\w+)\((.*)\) global=(\d+) local=(\d+)", source
    ):
        call("cuModuleGetFunction", byref(function), module, kernel.encode())
        args = [ctypes.addressof(buffers[name][0]) for name in names.split(", ")]
        shape = int(threads) // int(block), 1, 1, int(block), 1, 1
        call("cuLaunchKernel", function, *shape, 0, None, (c_void_p * len(args))(*args), None)
    for name, (address, length) in buffers.items():
        words = (c_uint32 * length)()
        call("cuMemcpyDtoH_v2", words, address, c_size_t(4 * length))
        print(f"//@ expect {name} =", ", ".join(map(hex, words)))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: gpu.py TEST.cu TEST.cubin")
    main(Path(sys.argv[1]).read_text(), Path(sys.argv[2]).read_bytes())
