"""Turns Python's values into a kernel's arguments."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import UsageError

Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Layout: TypeAlias = tuple[np.dtype[Any], tuple[int, ...]]


@dataclass(frozen=True)
class Local:
    """So many bytes of OpenCL's local memory."""

    size: int


@dataclass(frozen=True)
class Uninitialized:
    """An array that nothing has written, so that the `uninit` check sees it being used."""

    shape: Size
    dtype: DTypeLike


def natural(what: str, value: SupportsIndex, bits: int = 64) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise UsageError(f"{what} cannot be {number}")
    return number


def sizes(what: str, size: Size) -> list[int]:
    return [natural(what, it) for it in np.atleast_1d(np.asarray(size, dtype=object))]


def _value(position: int, value: object, is_ptx: bool) -> tuple[str, object]:
    if value is None:
        return "null", None
    if isinstance(value, Local):
        return "local", natural("the size of local memory", value.size)
    if isinstance(value, int | np.integer | np.bool_):
        if int(value).bit_length() > 127:
            raise UsageError(f"argument {position} is too large for any parameter")
        return "integer", int(value)
    # PTX may declare a float as plain bits.
    if isinstance(value, float) or (isinstance(value, np.float32) and not is_ptx):
        return "float", float(value)
    if isinstance(value, bytes):
        return "bytes", bytes(value)
    if isinstance(value, np.generic) and not value.dtype.hasobject and value.dtype.kind != "U":
        return "bytes", value.tobytes()
    raise TypeError(f"argument {position} is a {type(value).__name__}, and no array, number, bytes or None")


def _is_same(a: NDArray[Any], b: NDArray[Any]) -> bool:
    whole = a.flags.c_contiguous and b.flags.c_contiguous
    return (a.ctypes.data, a.nbytes) == (b.ctypes.data, b.nbytes) and (whole or a.strides == b.strides)


def convert(args: Sequence[object], is_ptx: bool) -> tuple[list[tuple[str, object]], dict[int, Layout]]:
    """Gives the arguments as `_native.build` takes them, and the type and shape of those that are arrays."""
    converted: list[tuple[str, object]] = []
    layouts: dict[int, Layout] = {}
    arrays: dict[int, NDArray[Any]] = {}
    for position, value in enumerate(args):
        if isinstance(value, Uninitialized):
            dtype, shape = layouts[position] = np.dtype(value.dtype), tuple(sizes("a length", value.shape))
            size = natural("an array's size", dtype.itemsize * math.prod(shape))
            first = next(at for at, it in enumerate(args) if it is value)
            converted.append(("alias", first) if first < position else ("uninitialized", size))
            continue
        if isinstance(value, np.generic) or not hasattr(value, "__array__"):
            converted.append(_value(position, value, is_ptx))
            continue
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise TypeError(f"argument {position} is an array of Python objects")
        if array.ndim == 0:
            converted.append(_value(position, array[()], is_ptx))
            continue
        layouts[position] = array.dtype.newbyteorder("<"), array.shape
        earlier = next((at for at, it in arrays.items() if np.shares_memory(array, it)), None)
        if earlier is None:
            arrays[position] = array
            converted.append(("buffer", array.astype(layouts[position][0], copy=False).tobytes()))
        elif _is_same(array, arrays[earlier]):
            converted.append(("alias", earlier))
        else:
            raise UsageError(f"arguments {earlier} and {position} overlap; pass one array twice, or a copy")
    return converted, layouts
