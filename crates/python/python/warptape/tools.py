"""Your own analyses of running kernels, for `Tape.analyse` and `Launch.analyse`.

A tool is a function `tool(kernel, on)`. It is called once for each kernel, before its first launch, and
registers its other callbacks with `on`. A thread is a warp or sub-group of up to 32 lanes.
"""

import json
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from . import _native, _results
from ._code import Access, Block, Instruction, Kernel, Location, Operand, Operations, kernel_of
from ._errors import UnsupportedError, UsageError
from ._seen import LANES, Argument, Batch, Count, Counts, Launch, Thread
from ._show import html_text

__all__ = [
    "LANES",
    "Access",
    "Argument",
    "Batch",
    "Block",
    "Callbacks",
    "Count",
    "Counts",
    "Instruction",
    "Kernel",
    "Launch",
    "Location",
    "Operand",
    "Operations",
    "Report",
    "Results",
    "Thread",
    "Tool",
]

Tool: TypeAlias = Callable[[Kernel, "Callbacks"], object] | str | os.PathLike[str]
"""A function, or what would follow `--tool`."""


class _Collector:
    """Takes entries about one kernel during one callback."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._all = kernel.instructions + kernel.parts
        self._entries: list[Any] | None = []

    def _add(self, *entry: object) -> None:
        if self._entries is None:
            raise UsageError(f"this `{type(self).__name__}` was given to a callback that has returned")
        self._entries.append(entry)

    def _id(self, it: Instruction) -> int:
        if not isinstance(it, Instruction) or self._all[it.id : it.id + 1] != (it,):
            raise UsageError(f"{it!r} is not one of this kernel's instructions")
        return it.id

    def _close(self) -> list[Any]:
        entries, self._entries = self._entries, None
        return entries or []


class Report(_Collector):
    """What a tool says of one kernel: a table by source line, and others."""

    def _sum(self, what: str, id: int, texts: list[str], amount: int) -> None:
        if not 0 <= operator.index(amount) < 2**64:
            raise UsageError(f"a report adds up whole numbers from 0 up, and not {amount}")
        self._add(what, id, [*map(str, texts), "", ""][:3], operator.index(amount))

    def add(self, instruction: Instruction, column: str, amount: int) -> None:
        """Adds to a column, at the instruction's line."""
        self._sum("add", self._id(instruction), [column], amount)

    def add_to(self, table: str, row: str, column: str, amount: int) -> None:
        self._sum("add_to", 0, [table, row, column], amount)

    def ratio(self, name: str, numerator: str, denominator: str) -> None:
        """Adds a column that is the quotient of two others."""
        self._sum("ratio", 0, [name, numerator, denominator], 0)

    def note(self, sentence: str) -> None:
        self._sum("note", 0, [sentence], 0)


class Callbacks(_Collector):
    """Registers callbacks for one kernel. They fire in the order of these methods."""

    def _at_launch(self, point: str, call: Callable[[Launch], object]) -> None:
        self._add(point, [], lambda state, about: call(Launch(state, about)), 0, False)

    def _at_thread(self, point: str, call: Callable[[Thread], object]) -> None:
        self._add(point, [], lambda state, _: call(Thread(state, None)), 0, False)

    def _at_instructions(
        self, point: str, instructions: Iterable[Instruction], call: Callable[[Thread, Instruction], object]
    ) -> None:
        known, ids = self._all, list(map(self._id, instructions))
        self._add(point, ids, lambda state, id: call(Thread(state, known[id]), known[id]), 0, False)

    def execution_begin(self, call: Callable[[Launch], object]) -> None:
        self._at_launch("execution_begin", call)

    def kernel_begin(self, call: Callable[[Launch], object]) -> None:
        self._at_launch("kernel_begin", call)

    def thread_begin(self, call: Callable[[Thread], object]) -> None:
        self._at_thread("thread_begin", call)

    def before(
        self, instructions: Iterable[Instruction], call: Callable[[Thread, Instruction], object]
    ) -> None:
        self._at_instructions("before", instructions, call)

    def after(
        self, instructions: Iterable[Instruction], call: Callable[[Thread, Instruction], object]
    ) -> None:
        self._at_instructions("after", instructions, call)

    def thread_end(self, call: Callable[[Thread], object]) -> None:
        self._at_thread("thread_end", call)

    def batches(
        self,
        instructions: Iterable[Instruction],
        call: Callable[[Batch], object],
        *,
        size: int = 4096,
        values: bool = True,
    ) -> None:
        """Like `after`, with up to `size` executions at a time. The last come before the kernel's end.

        Without `values`, batches have only threads and masks, which is faster.
        """
        if not 0 < size < 2**32:
            raise UsageError(f"a batch's size is from 1 up, and not {size}")
        known, ids = self._all, list(map(self._id, instructions))
        self._add("batches", ids, lambda id, *rows: call(Batch(known[id], *rows)), size, bool(values))

    def kernel_end(self, call: Callable[[Launch], object]) -> None:
        self._at_launch("kernel_end", call)

    def execution_end(self, call: Callable[[Launch], object]) -> None:
        self._at_launch("execution_end", call)

    def kernel_complete(self, call: Callable[[Counts, Report], object]) -> None:
        """After the kernel's last launch, with the counts of all of them."""

        def complete(counted: "_native._Counted") -> list[Any]:
            report = Report(self._kernel)
            call(Counts(counted), report)
            return report._close()

        self._add("kernel_complete", [], complete, 0, False)

    def count_instructions(self) -> None:
        """Has the engine count instructions and blocks, which is far cheaper than a callback."""
        self._add("count_instructions", [], None, 0, False)

    def count_branches(self) -> None:
        """Has it count the ways out of each block too."""
        self._add("count_branches", [], None, 0, False)


class Results(Mapping[str, Any]):
    """Each tool's JSON, parsed, by the tool's name. It shows itself as the command's tables."""

    report: _results.Report
    """What the checks found, and what kernels printed."""

    def __init__(self, data: str, text: str, report: _results.Report) -> None:
        self._data: dict[str, Any] = json.loads(data)
        self._text = text.strip("\n")
        self.report = report

    def __getitem__(self, name: str) -> Any:
        return self._data[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        return self._text + (f"\n\n{self.report!r}" if self.report.findings else "")

    def _repr_html_(self) -> str:
        return html_text(repr(self))


def _given(tool: Tool) -> str | tuple[str, Callable[[str], list[Any]]]:
    if isinstance(tool, str):
        return tool
    if isinstance(tool, os.PathLike):
        return os.path.abspath(tool)
    if not callable(tool):
        raise UsageError(f"a tool is a function, a name or a path, and not {tool!r}")
    function = tool

    def build(described: str) -> list[Any]:
        kernel = kernel_of(json.loads(described))
        on = Callbacks(kernel)
        function(kernel, on)
        # The last batches come before the tool's own callbacks at the kernel's end.
        return sorted(on._close(), key=lambda entry: entry[0] == "kernel_end")

    return getattr(tool, "__name__", type(tool).__name__), build


def _analyse(
    tools: Iterable[Tool], options: _native.Options, run: Callable[[_native.Options], _results.Report]
) -> Results:
    session = _native.Tools([_given(tool) for tool in tools])
    report = run(options.with_tools(session))
    results = Results(*session.finish(), report)
    if report.unsupported:
        raise UnsupportedError(f"the tools have not seen all of it:\n{report!r}")
    return results
