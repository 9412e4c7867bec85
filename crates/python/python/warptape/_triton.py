"""Compiles a Triton kernel for its arguments, as a launch on a GPU would, and lays those out as its PTX wants."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from ._arguments import Size, Uninitialized, sizes
from ._errors import UnsupportedError, UsageError

Grid: TypeAlias = Size | Callable[[dict[str, Any]], Size]

# Triton's names for the types of NumPy, ml_dtypes and PyTorch.
_ELEMENTS = {
    "bool": "u1",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}
_FLOATS = {"fp16": "<f2", "fp32": "<f4", "fp64": "<f8"}
_INTEGERS = {"i32": range(-(2**31), 2**31), "i64": range(-(2**63), 2**63), "u64": range(2**64)}


@dataclass(frozen=True)
class Prepared:
    ptx: str
    name: str
    args: list[object]
    grid: Size
    threads: int
    shared: int
    cooperative: bool


def _is_array(value: object) -> bool:
    return isinstance(value, Uninitialized) or (
        hasattr(value, "__array__") and not isinstance(value, np.generic)
    )


def _element(name: str, array: Any) -> str:
    is_tensor = hasattr(array, "data_ptr")
    dtype = str(array.dtype).removeprefix("torch.") if is_tensor else np.dtype(array.dtype).name
    if dtype not in _ELEMENTS:
        raise UsageError(f"`{name}` is an array of {dtype}, which Triton lacks")
    return _ELEMENTS[dtype]


def _type(name: str, value: object) -> str:
    if _is_array(value):
        return "*" + _element(name, value)
    if isinstance(value, bool | np.bool_):
        return "u1"
    if isinstance(value, float | np.floating):
        return "fp32"
    if isinstance(value, int | np.integer):
        for kind, limits in _INTEGERS.items():
            if int(value) in limits:
                return kind
        raise UsageError(f"`{name}` is too large for any parameter")
    raise UnsupportedError(
        f"`{name}` is a {type(value).__name__}; only arrays, numbers and None can be passed"
    )


def _compile(kernel: Any, values: Mapping[str, Any], capability: int, options: dict[str, object]) -> Any:
    triton, signature, constants, attributes = import_module("triton"), {}, {}, {}
    for position, param in enumerate(kernel.params):
        name, value = param.name, values[param.name]
        is_count = isinstance(value, int | np.integer) and not isinstance(value, bool)
        specializes = not param.do_not_specialize
        is_one = is_count and specializes and value == 1 and not param.annotation_type
        if param.is_constexpr or value is None or is_one:
            signature[name], constants[name] = "constexpr", int(value) if is_count else value
            continue
        signature[name] = param.annotation_type or _type(name, value)
        is_aligned = _is_array(value) or (is_count and value % 16 == 0 and signature[name] not in _FLOATS)
        if is_aligned and specializes and not param.do_not_specialize_on_alignment:
            attributes[position,] = [["tt.divisibility", 16]]
    target = import_module("triton.backends.compiler").GPUTarget("cuda", capability, 32)
    known = vars(triton.compiler.make_backend(target).parse_options({}))
    if unknown := sorted(options.keys() - known.keys()):
        raise UsageError(f"`{unknown[0]}` is neither a parameter of the kernel nor an option of Triton")
    source = triton.compiler.ASTSource(kernel, signature, constants, attributes)
    options = {"debug": kernel.debug, **options}
    compiled = triton.compile(source, target=target, options=options)
    ptx = compiled.asm["ptx"]
    if ".file" not in ptx or kernel.fn.__code__.co_filename in ptx:
        return compiled
    # Triton's cache goes by a kernel's text, and has given the lines of a copy in another file.
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        return triton.compile(source, target=target, options=options)


def _argument(name: str, kind: object, value: Any) -> object:
    if not isinstance(kind, str) or not re.fullmatch(r"\*\w+|[iu]\d+|fp(16|32|64)", kind):
        raise UnsupportedError(f"`{name}` has the type {kind}; only arrays, numbers and None can be passed")
    if kind.startswith("*") != _is_array(value):
        raise UsageError(f"`{name}` has the type {kind}, and is given a {type(value).__name__}")
    if not kind.startswith("*"):
        return np.array(value, _FLOATS[kind]).tobytes() if kind in _FLOATS else value
    if _element(name, value) != re.sub("^i1$", "u1", kind.lstrip("*k")):
        raise UsageError(f"`{name}` has the type {kind}, and its array is of {value.dtype}")
    if isinstance(value, Uninitialized):
        return value
    if hasattr(value, "data_ptr"):
        value = value.detach()
        # NumPy lacks these types, so their bits are passed.
        if "bf16" in kind or "fp8" in kind:
            value = value.view(getattr(import_module("torch"), "uint16" if "bf16" in kind else "uint8"))
    array = np.atleast_1d(np.asarray(value))
    if not array.flags.c_contiguous:
        raise UsageError(
            f"`{name}` is not contiguous; pass the array that it is a view of, and the view's strides"
        )
    return array


def prepare(
    kernel: Any, args: Sequence[object], grid: Grid, capability: int, named: dict[str, object]
) -> Prepared:
    is_compiled = hasattr(kernel, "asm")
    function = getattr(kernel.src, "fn", None) if is_compiled else kernel
    if function is None or not hasattr(function, "params"):
        raise UsageError(
            "the kernel must be a function of `triton.jit`, or compiled from one; under an autotuner it is `.fn`"
        )
    parameters: inspect.Signature = function.signature
    options = {name: named.pop(name) for name in list(named) if name not in parameters.parameters}
    if is_compiled:
        if options:
            raise UsageError(
                f"`{next(iter(options))}` is no parameter of the kernel, which is compiled already"
            )
        fixed = {function.arg_names[path[0]]: value for path, value in kernel.src.constants.items()}
        named = {name: fixed[name] for name in function.arg_names[len(args) :] if name in fixed} | named
    try:
        bound = parameters.bind(*args, **named)
    except TypeError as error:
        raise UsageError(f"the arguments do not fit `{function.__name__}`: {error}") from None
    bound.apply_defaults()
    values = bound.arguments
    if not is_compiled:
        kernel, fixed = _compile(function, values, capability, options), {}
    for name, value in fixed.items():
        if _is_array(values[name]) or values[name] != value:
            raise UsageError(f"the kernel was compiled for `{name}` = {value}")

    metadata, ptx, signature = kernel.metadata, kernel.asm["ptx"], kernel.src.signature
    names = [name for name in values if signature.get(name, "constexpr") != "constexpr"]
    passed = [_argument(name, signature[name], values[name]) for name in names]
    # Findings and results then have the parameters' own names.
    for position, name in enumerate(names):
        if name.isascii() and not name.startswith("param_"):
            ptx = re.sub(rf"\b{metadata.name}_param_{position}\b", f"{metadata.name}_{name}", ptx)
    blocks = sizes("a grid's size", grid(dict(values)) if callable(grid) else grid)
    # A program is a cluster, whose size the PTX declares.
    blocks = [metadata.num_ctas * size for size in blocks[:1]] + blocks[1:]
    for size in metadata.global_scratch_size, metadata.profile_scratch_size:
        passed.append(Uninitialized(size * math.prod(blocks), np.uint8) if size else None)
    threads, cooperative = 32 * metadata.num_warps, metadata.launch_cooperative_grid
    return Prepared(ptx, metadata.name, passed, blocks, threads, metadata.shared, cooperative)
