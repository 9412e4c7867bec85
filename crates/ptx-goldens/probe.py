#!/usr/bin/env python3
"""Runs a folder of test kernels on an NVIDIA GPU, and adds their results to it. It needs only the driver."""

import ctypes
import json
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

DRIVER = ctypes.CDLL("libcuda.so.1")
BLOCK = 128
FORMATS = {"u8": 1, "u16": 2, "u32": 3, "s8": 8, "s16": 9, "s32": 10, "f16": 16, "f32": 32}
ADDRESS_MODES = ["wrap", "clamp", "mirror", "border"]
HOST, ARRAY = 1, 3
ARRAY_RESOURCE, LINEAR_RESOURCE = 0, 2


def call(name: str, *args: object) -> None:
    if status := getattr(DRIVER, name)(*args):
        sys.exit(f"{name} failed with status {status}")


def upload(data: bytes) -> c_uint64:
    address = c_uint64()
    call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
    call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
    return address


def resource(texture: dict[str, Any]) -> bytes:
    """A CUDA_RESOURCE_DESC over the texels."""
    texels, (width, height, depth) = bytes(texture["texels"]), texture["size"]
    element = FORMATS[texture["format"]], texture["channels"]
    if texture["is_buffer"]:
        return struct.pack("QQIIQ112x", LINEAR_RESOURCE, upload(texels).value, *element, len(texels))
    array, host = c_uint64(), ctypes.create_string_buffer(texels)
    call("cuArray3DCreate_v2", byref(array), struct.pack("3Q4I", width, height, depth, *element, 0, 0))
    rows, layers = max(height, 1), max(depth, 1)
    pitch = len(texels) // (rows * layers)
    source = struct.pack("32xQQ24xQQ", HOST, ctypes.addressof(host), pitch, rows)
    target = struct.pack("32xQ16xQ24x", ARRAY, array.value)
    call("cuMemcpy3D_v2", source + target + struct.pack("3Q", pitch, rows, layers))
    return struct.pack("QQ128x", ARRAY_RESOURCE, array.value)


def texture_object(texture: dict[str, Any]) -> bytes:
    modes = [ADDRESS_MODES.index(texture["address_mode"])] * 3
    flags = (not texture["normalized_values"]) | texture["normalized_coordinates"] << 1
    sampling = struct.pack("5I20x4f48x", *modes, texture["linear"], flags, *texture["border"])
    handle = c_uint64()
    call("cuTexObjectCreate", byref(handle), resource(texture), sampling, None)
    return bytes(handle)


def run(folder: Path, kernel: dict[str, Any], function: c_void_p) -> None:
    inputs = bytearray((folder / f"{kernel['name']}.in").read_bytes())
    for offset, texture in kernel["textures"]:
        inputs[offset : offset + 8] = texture_object(texture)
    results = ctypes.create_string_buffer(kernel["output_bytes"])
    buffers = [upload(bytes(inputs)), upload(results.raw)]
    parameters = (c_void_p * 2)(*map(ctypes.addressof, buffers))
    call("cuLaunchKernel", function, kernel["cases"] // BLOCK, 1, 1, BLOCK, 1, 1, 0, None, parameters, None)
    call("cuMemcpyDtoH_v2", results, buffers[1], c_size_t(len(results)))
    (folder / f"{kernel['name']}.out").write_bytes(results.raw)


def main(folder: Path) -> None:
    context, name = c_void_p(), ctypes.create_string_buffer(256)
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuDeviceGetName", name, len(name), 0)
    (folder / "device").write_bytes(name.value)

    def load(kernel: dict[str, Any]) -> c_void_p:
        module, function = c_void_p(), c_void_p()
        call("cuCtxSetCurrent", context)
        call("cuModuleLoadData", byref(module), (folder / f"{kernel['name']}.ptx").read_bytes())
        call("cuModuleGetFunction", byref(function), module, b"probes")
        return function

    kernels = json.loads((folder / "kernels.json").read_text())
    with ThreadPoolExecutor() as pool:
        for kernel, function in zip(kernels, pool.map(load, kernels), strict=True):
            run(folder, kernel, function)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: probe.py FOLDER")
    main(Path(sys.argv[1]))
