"""One launch: its memory as arrays, and running it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import Layout, Size, convert, natural, sizes
from ._debug import Debugger
from ._errors import UnsupportedError, UsageError
from ._results import Report, Verdict, verdict
from ._show import Listing, html_table, html_text, text_table
from ._triton import Grid, prepare
from .tools import Results, Tool, _analyse


def _dtype(element: str | None) -> np.dtype[Any]:
    # NumPy has no bfloat16.
    element = {None: "u8", "bf16": "u16"}.get(element, element) or ""
    return np.dtype(f"<{element[0]}{int(element[1:]) // 8}")


def _is_alike(given: np.dtype[Any], declared: np.dtype[Any]) -> bool:
    """Whether an array was surely not made with the wrong type. Bytes and structs fit anything."""
    if given.kind not in "iufc" or 1 in (given.itemsize, declared.itemsize):
        return True
    size = given.itemsize // 2 if given.kind == "c" else given.itemsize
    return (given.kind in "fc", size) == (declared.kind == "f", declared.itemsize)


@dataclass(frozen=True)
class _Entry:
    operand: _native.Operand
    layout: Layout | None

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout[0] if self.layout else _dtype(self.operand.element)

    def _row(self) -> dict[str, object]:
        it = self.operand
        return {
            "name": it.name,
            "argument": it.parameter,
            "buffer": it.buffer,
            "dtype": self.dtype,
            "bytes": it.size,
        }


class Memory(Mapping[str | int, NDArray[Any]]):
    """A launch's memory at one moment. Each look-up gives a new array.

    A key is the name of a parameter or a module's variable, which gives the elements from where it points; or
    a buffer's number or name, which gives all of them. Arrays have the type that the kernel uses, or `uint8`.
    """

    def __init__(self, launch: "Launch", read: Callable[[_native.Operand], bytearray]) -> None:
        self._launch = launch
        self._entries = launch._entries
        self._read = read

    def _array(self, entry: _Entry, start: int) -> NDArray[Any]:
        data = self._read(entry.operand)
        dtype = entry.dtype if (len(data) - start) % entry.dtype.itemsize == 0 else np.dtype(np.uint8)
        array = np.frombuffer(data, dtype, offset=start)
        return array.reshape(entry.layout[1] + dtype.shape) if entry.layout else array

    def _find(self, key: object) -> tuple[_Entry, int]:
        for entry in self._entries:
            if key is not None and entry.operand.name == key:
                return entry, entry.operand.pointer
        numbers = self._launch._numbers(key) if isinstance(key, str) else [key]
        found = {it.operand.buffer: it for it in reversed(self._entries) if it.operand.buffer in numbers}
        if len(found) > 1:
            raise UsageError(f"{key!r} could be any of the buffers {sorted(found)}")
        if not found:
            raise KeyError(f"launch {self._launch.number} has no buffer {key!r}; it has {list(self)}")
        return found.popitem()[1], 0

    def __getitem__(self, key: str | int) -> NDArray[Any]:
        return self._array(*self._find(key))

    def argument(self, position: int) -> NDArray[Any]:
        """The array of the argument at this position, from 0. PTX has no other good name for it."""
        for entry in self._entries:
            if entry.operand.parameter == position:
                return self._array(entry, entry.operand.pointer)
        raise IndexError(f"argument {position} of launch {self._launch.number} is no buffer")

    def __contains__(self, key: object) -> bool:
        try:
            return bool(self._find(key))
        except KeyError:
            return False

    def __iter__(self) -> Iterator[str | int]:
        keys: list[str | int] = [it.operand.name or it.operand.buffer for it in self._entries]
        return iter(dict.fromkeys(keys))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __repr__(self) -> str:
        return text_table(self._entries)

    def _repr_html_(self) -> str:
        return html_table(self._entries)


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """What came of running a launch on the emulator."""

    report: Report
    after: Memory
    """The memory as the emulator left it. Reading it raises if the launch did not run to its end."""

    def __repr__(self) -> str:
        return f"{self.report!r}\n\n{self.after!r}"

    def _repr_html_(self) -> str:
        return self.report._repr_html_() + self.after._repr_html_()


class Launch:
    """One run of a kernel, with all that running it again needs. It never changes."""

    number: int
    kernel: str
    global_size: tuple[int, ...]
    """In work-items, or threads."""
    local_size: tuple[int, ...]
    """Empty if the device chooses."""

    def __init__(
        self,
        native: _native.Launch,
        numbers: Callable[[str], list[int]] = lambda name: [],
        layouts: Mapping[int, Layout] | None = None,
    ) -> None:
        """Not for users: see `Tape.launch`, `Launch.opencl` and `Launch.ptx`."""
        self._native = native
        self._numbers = numbers
        self._layouts = layouts or {}
        self.number, self.kernel, global_size, local_size = native.describe()
        self.global_size, self.local_size = tuple(global_size), tuple(local_size)

    @staticmethod
    def opencl(
        source: str,
        kernel: str,
        args: Sequence[object],
        global_size: Size,
        local_size: Size = (),
        *,
        options: str = "",
    ) -> "Launch":
        """A launch of a kernel in OpenCL C. Arrays are copied, and the kernel never changes them."""
        arguments, layouts = convert(args, is_ptx=False)
        shape = sizes("a global size", global_size), sizes("a local size", local_size)
        launch = Launch(_native.build((source, kernel, options), arguments, *shape, None), layouts=layouts)
        return launch._checked(_is_alike)

    @staticmethod
    def ptx(
        source: str,
        kernel: str,
        args: Sequence[object],
        grid: Size,
        block: Size,
        *,
        shared: int = 0,
        cluster: Size = (),
        cooperative: bool = False,
    ) -> "Launch":
        """A launch of a kernel in PTX, by its symbol or its name.

        `shared` is dynamic memory, in bytes. `cluster` counts blocks, for a kernel that does not declare that.
        """
        arguments, layouts = convert(args, is_ptx=True)
        shape = sizes("a grid's size", grid), sizes("a block's size", block)
        cuda = natural("the size of shared memory", shared), sizes("a cluster's size", cluster), cooperative
        launch = Launch(_native.build((source, kernel, ""), arguments, *shape, cuda), layouts=layouts)
        # PTX's types are partly guesses, so only the commonest slip is refused: NumPy's default float.
        return launch._checked(lambda given, declared: (given.str, declared.str) != ("<f8", "<f4"))

    @staticmethod
    def triton(
        kernel: object, args: Sequence[object], grid: Grid, *, capability: int = 90, **named: object
    ) -> "Launch":
        """A launch of a `triton.jit` function, or of what `triton.compile` has made of one. It needs no GPU.

        `named` has more arguments, and options such as `num_warps`. `capability` is the 90 of `sm_90`.
        """
        it = prepare(kernel, args, grid, capability, named)
        return Launch.ptx(
            it.ptx, it.name, it.args, it.grid, it.threads, shared=it.shared, cooperative=it.cooperative
        )

    def _checked(self, fits: Callable[[np.dtype[Any], np.dtype[Any]], bool]) -> "Launch":
        for entry in self._entries:
            name, declared = entry.operand.name, _dtype(entry.operand.element)
            if not fits(entry.dtype, declared):
                raise UsageError(f"`{name}` points to {declared}, and its array is of {entry.dtype}")
        return self

    @cached_property
    def _entries(self) -> Listing[_Entry]:
        operands = self._native.operands()
        return Listing(
            _Entry(it, self._layouts.get(-1 if it.parameter is None else it.parameter)) for it in operands
        )

    @property
    def source(self) -> str:
        """The OpenCL C or PTX that defines its kernel."""
        return self._native.source()

    @property
    def before(self) -> Memory:
        """Its memory when it began."""
        return Memory(self, lambda operand: operand.read(False))

    @property
    def after(self) -> Memory:
        """Its memory as the recorded device left it. `run` gives the emulator's."""
        return Memory(self, lambda operand: operand.read(True))

    def run(
        self,
        *,
        checks: str = "default",
        threads: int = 0,
        seed: int = 0,
        source: str | None = None,
        suppress: str = "",
    ) -> Run:
        """Runs it on the emulator under the checks. The options are those of `Tape.check`."""
        options = _native.Options(checks=checks, threads=threads, seed=seed, source=source, suppress=suppress)
        run = self._native.run(options)
        return Run(Report(*run.report()), Memory(self, run.read))

    def replay(
        self, *, rtol: float | None = None, atol: float = 0.0, threads: int = 0, source: str | None = None
    ) -> Verdict:
        """Runs it on the emulator, and compares its results with the recorded ones, as `Tape.replay` does."""
        return verdict(
            *self._native.replay(_native.Options(rtol=rtol, atol=atol, threads=threads, source=source))
        )

    def analyse(
        self, *tools: Tool, checks: str = "none", threads: int = 0, source: str | None = None
    ) -> Results:
        """Runs it under the tools, as `Tape.analyse` does."""
        options = _native.Options(checks=checks, threads=threads, source=source)
        return _analyse(tools, options, lambda options: Report(*self._native.run(options).report()))

    def debug(self, *, checks: str = "default", seed: int = 0, source: str | None = None) -> Debugger:
        """Opens it in the debugger, at its first line. `checks` are those whose findings can be gone to."""
        return Debugger(self._native.debug(_native.Options(checks=checks, seed=seed, source=source)))

    def save(self, path: str | PathLike[str], format: Literal["tape", "ocelot"] = "tape") -> None:
        """Writes it as a file that needs nothing else, for the command or for GPU Ocelot."""
        writers = {"tape": self._native.save, "ocelot": self._native.save_checkpoint}
        if format not in writers:
            raise UsageError(f"no format is called {format!r}; there are {list(writers)}")
        writers[format](path)

    def _row(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("number", "kernel", "global_size", "local_size")}

    def __repr__(self) -> str:
        return (
            f"<Launch {self.number} of {self.kernel!r}: global {self.global_size}, local {self.local_size}>"
        )

    def _repr_html_(self) -> str:
        try:
            return html_text(repr(self)) + html_table(self._entries)
        except UnsupportedError as error:
            return html_text(f"{self!r}\n{error}")
