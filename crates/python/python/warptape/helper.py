"""Prints and sums device arrays, and tells warptape of labels, markers and pools.

An array is PyOpenCL's, anything with `__cuda_array_interface__`, anything that NumPy takes, or what `opencl` or
`cuda` gives. Everything may be called from any thread, and needs no `warptape` command around the program.
"""

import math
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._errors import Error, UsageError

__all__ = [
    "ChecksumError",
    "checksum",
    "cuda",
    "label",
    "marker",
    "message",
    "opencl",
    "pool_allocated",
    "pool_freed",
    "print_matrix",
    "trace_error",
    "trace_info",
]

_TURN = threading.RLock()


class ChecksumError(Error, AssertionError):
    """A value is not the sum of its array."""


@dataclass(frozen=True)
class _Array:
    api: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    queue: int = 0
    handle: int = 0
    offset: int = 0
    data: bytes = b""
    owners: object = None

    @property
    def place(self) -> tuple[str, int, int, int, str, bytes]:
        kind = {"b": "u"}.get(self.dtype.kind, self.dtype.kind)
        name = "bf16" if self.dtype.name == "bfloat16" else f"{kind}{8 * self.dtype.itemsize}"
        if kind not in "iufc" and name != "bf16":
            raise UsageError(f"elements of {self.dtype} are not numbers")
        return self.api, self.queue, self.handle, self.offset, name, self.data


def _shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    lengths = tuple(int(length) for length in np.atleast_1d(shape))
    if any(length < 0 for length in lengths) or math.prod(max(it, 1) for it in lengths) > sys.maxsize:
        raise UsageError(f"no array has the shape {lengths}")
    return lengths


def opencl(queue: Any, buffer: Any, dtype: DTypeLike, shape: int | Sequence[int], offset: int = 0) -> object:
    """PyOpenCL's bare buffer as an array, from `offset` bytes on."""
    return _Array(
        "opencl", _shape(shape), np.dtype(dtype), queue.int_ptr, buffer.int_ptr, offset, b"", (queue, buffer)
    )


def cuda(pointer: int, dtype: DTypeLike, shape: int | Sequence[int], stream: int = 0) -> object:
    """A bare device pointer as an array, which is read after the work in `stream`."""
    return _Array("cuda", _shape(shape), np.dtype(dtype), stream, int(pointer))


def _array(array: Any) -> _Array:
    if isinstance(array, _Array):
        return array
    if interface := getattr(array, "__cuda_array_interface__", None):
        shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
        packed = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        strides = interface.get("strides") or packed
        if any(n > 1 and given != own for n, given, own in zip(shape, strides, packed, strict=True)):
            raise UsageError("a CUDA array must be contiguous, with its rows one after the other")
        return _Array("cuda", shape, dtype, interface.get("stream") or 0, interface["data"][0], owners=array)
    if hasattr(array, "base_data"):
        if array.queue is None:
            raise UsageError("the array has no queue; give it one with `with_queue`")
        array.finish()
        if array.flags.c_contiguous and hasattr(array.base_data, "get_sub_region"):
            return _array(opencl(array.queue, array.base_data, array.dtype, array.shape, array.offset))
        array = array.get()
    host = np.asarray(array)
    return _Array("host", host.shape, host.dtype, data=host.astype(host.dtype.newbyteorder("<")).tobytes())


def _write(stream: TextIO, text: str) -> None:
    with _TURN:
        stream.write(text)
        stream.flush()


def message(text: str) -> None:
    """Prints the text on stdout, and puts it in a recording's flow."""
    _write(sys.stdout, _native.helper_message(text, is_trace=False))


def trace_info(text: str) -> None:
    """As `message`, in the form `Trace: [text]`."""
    _write(sys.stdout, _native.helper_message(text, is_trace=True))


def trace_error(text: str) -> None:
    """As `trace_info`, on stderr."""
    _write(sys.stderr, _native.helper_message(text, is_trace=True))


def print_matrix(label: str, array: Any, shape: Sequence[int] | None = None) -> None:
    """Prints `label:`, and then the rows. Under recording, the label names the buffer."""
    held = _array(array)
    *outer, columns = (held.shape if shape is None else _shape(shape)) or (1,)
    if math.prod(outer) * columns > math.prod(held.shape):
        raise UsageError(f"the shape {shape} does not fit an array of {math.prod(held.shape)} elements")
    _write(sys.stdout, _native.helper_matrix(label, held.place, math.prod(outer), columns))


def checksum(array: Any, value: Any, tolerance: float | None = None) -> None:
    """Sums the array on the host, and raises `ChecksumError` unless `value` agrees. Nothing agrees with a NaN.

    Without a `tolerance`, the value may be off by what a tree of additions in the array's type can lose.
    """
    held, caller = _array(array), sys._getframe(1)
    number = np.asarray(value.get() if hasattr(value, "get") else value).item()
    where = (caller.f_code.co_filename, caller.f_lineno)
    if words := _native.helper_checksum(held.place, math.prod(held.shape), repr(number), tolerance, where):
        raise ChecksumError(words)


def label(array: Any, name: str) -> None:
    """Names an array's buffer, or PyOpenCL's bare buffer, in a recording and in findings."""
    buffer = getattr(array, "base_data", array)
    if hasattr(buffer, "int_ptr"):
        array = _Array("opencl", (), np.dtype("u1"), handle=buffer.int_ptr)
    _native.helper_label(_array(array).place, name)


@contextmanager
def marker(text: str) -> Iterator[None]:
    """A marker in a recording's flow, around a block or a function."""
    _native.helper_mark(text, after=False)
    try:
        yield
    finally:
        _native.helper_mark(text, after=True)


def pool_allocated(address: int, size: int) -> None:
    """Declares a block that a pool has given out. The memory check then holds pointer arguments to it."""
    _native.helper_block(address, size)


def pool_freed(address: int) -> None:
    """Declares that the block at this address is back in its pool."""
    _native.helper_block(address, None)
