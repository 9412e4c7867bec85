"""Uses CUDA's driver as a framework does: `program.py SCENE`. It prints what the scene returns."""

import ctypes
import os
import sys
import threading
import types
from ctypes import byref, c_uint64

BODY = """
    mov.u32 %r1, %tid.x;
    mad.wide.u32 %rd1, %r1, 4, %rd1;
    ld.global.s32 %r2, [%rd1];
    ld.global.s32 %r3, [step];
    add.s32 %r2, %r2, %r3;
    st.global.s32 [%rd1], %r2;
    ret;
"""
START = "(.param .u64 p) {\n.reg .b32 %r<4>;\n.reg .b64 %rd<2>;\nld.param.u64 %rd1, [p];\n"
PTX = f""".version 8.0
.target sm_75
.address_size 64
.global .align 4 .s32 step = 1;
.entry add{START}{BODY}}}
.entry chase{START}ld.global.u64 %rd1, [%rd1];{BODY}}}
"""

# As PyTorch's launches do, these hold locks of their own and let go of Python's.
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
module = c_uint64()
cuda.cuModuleLoadData(byref(module), PTX.encode())


def upload(words, size=None):
    address, data = c_uint64(), b"".join(word.to_bytes(8, "little") for word in words)
    cuda.cuMemAlloc_v2(byref(address), c_uint64(size or len(data)))
    cuda.cuMemcpyHtoD_v2(address, data, c_uint64(len(data)))
    return address.value


def launch(name, address, threads=8):
    function, argument = c_uint64(), c_uint64(address)
    cuda.cuModuleGetFunction(byref(function), module, name.encode())
    each = ctypes.pointer(ctypes.pointer(argument))
    return cuda.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, None, each, None)


def first(address):
    return cuda.cuStreamSynchronize(None) or ctypes.c_int.from_address(address).value


def pointers():
    upload([5] * 4)
    values = upload([40] * 4)
    assert launch("add", values, threads=2000) == 1
    launch("add", values)
    launch("chase", upload([values]))
    return first(values)


def tensors():
    """The second launch runs from a tensor of 8 elements into its padding, and the third into the next tensor."""
    pool = upload([0] * 256, size=2 << 20)
    used = {"size": 512, "requested_size": 32, "state": "active_allocated"}
    free = {"size": (2 << 20) - 1024, "requested_size": 0, "state": "inactive"}
    snapshot = {"segments": [{"address": pool, "blocks": [used, used, free]}]}
    sys.modules["torch._C"] = types.SimpleNamespace(_cuda_memorySnapshot=lambda _: snapshot)
    ctypes.CDLL("libc10_cuda.so")
    # With a second thread, Python's lock cannot simply be taken back.
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    for threads in 8, 9:
        launch("add", pool, threads)
    launch("add", pool, 136)
    return first(pool + 512)


def fault():
    launch("chase", upload([0]))
    return cuda.cuStreamSynchronize(None)


def graph():
    values = upload([0] * 4)
    cuda.cuStreamBeginCapture_v2(None)
    launch("add", values)
    assert cuda.cuStreamEndCapture(None) == 0
    cuda.cuGraphLaunch(None, None)
    launch("add", values)
    return first(values)


def repeated():
    values = upload([0] * 4)
    for threads in 8, 2000, 4, 8:
        launch("add", values + 4 * (8 - threads) % 32, threads)
    return first(values)


def killed():
    values = upload([0] * 4)
    for _ in range(3):
        launch("add", values)
    os.kill(os.getpid(), 9)


print(globals()[sys.argv[1]]())
