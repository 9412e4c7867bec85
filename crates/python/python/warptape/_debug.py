"""The debugger: its commands as text, and what it sees as Python's values."""

from dataclasses import dataclass
from typing import Any

from . import _native


@dataclass(frozen=True)
class Frame:
    """A place in a kernel or in the host program."""

    function: str
    file: str
    line: int
    column: int
    source: str | None


@dataclass(frozen=True)
class Origin:
    """An entry of `Debugger.origin`. Those after it with a greater depth are what it was computed from."""

    depth: int
    text: str
    frame: Frame | None
    launch: int | None
    thread: tuple[int, ...] | None


class Debugger:
    """A position in a launch, which moves forwards and backwards. See `Tape.debug` and `Launch.debug`."""

    def __init__(self, native: _native.Debugger) -> None:
        self._native = native

    def execute(self, commands: str) -> str:
        """Carries out commands of `warptape debug`, one a line, and gives what they say.

        A wrong one raises `UsageError`, and leaves the position as the one before has left it.
        """
        return "".join(map(self._native.execute, commands.splitlines()))

    @property
    def launch(self) -> int:
        return self._native.focus()[0]

    @property
    def thread(self) -> tuple[int, ...]:
        """The global id of the thread in focus."""
        return tuple(self._native.focus()[1])

    def __getitem__(self, expression: str) -> Any:
        """A C expression's value: a number, a list or a dict, with `None` for what has no value."""
        return self._native.value(expression)

    def lanes(self, expression: str, *, group: bool = False) -> dict[tuple[int, ...], int | float | None]:
        """A number for each thread of the warp or the group, by global id."""
        return {tuple(thread): value for thread, value in self._native.lanes(expression, group)}

    def backtrace(self) -> list[Frame]:
        """The calls that lead here, innermost first."""
        return [Frame(*frame) for frame in self._native.backtrace()]

    def origin(self, expression: str) -> list[Origin]:
        """Goes back to the step that wrote a value, and lists what it was computed from."""
        return [
            Origin(depth, text, Frame(*frame) if frame else None, launch, tuple(thread) if thread else None)
            for depth, text, frame, launch, thread in self._native.origin(expression)
        ]

    def __repr__(self) -> str:
        return f"<Debugger in launch {self.launch}: {self.execute('thread').splitlines()[0]}>"
