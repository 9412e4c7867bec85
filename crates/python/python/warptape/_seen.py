"""What the callbacks of a tool are given."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._code import Block, Instruction, Operand
from ._errors import UsageError

LANES = 32
# The words of a batch's row that come before its values.
_HEAD = 4

_About: TypeAlias = tuple[int, list[int], list[int], bool, list[tuple[str, int | None]]]


def _typed(bits: NDArray[np.uint64], operand: Operand) -> NDArray[Any]:
    if operand.type in ("i1", "pointer"):
        return bits != 0 if operand.type == "i1" else bits
    size = int(operand.type[1:]) // 8
    return bits.astype(f"u{size}").view(f"{operand.type[0]}{size}")


class Thread:
    """A warp or sub-group, during one callback. Arrays have 32 lanes, and zeros for those that are not active."""

    __slots__ = ("_instruction", "_state")

    def __init__(self, state: _native.ThreadState, instruction: Instruction | None) -> None:
        self._state = state
        self._instruction = instruction

    @property
    def id(self) -> int:
        """Its number in the launch, from 0."""
        return self._state.id()

    @property
    def tile(self) -> int:
        """The worker that runs it. Tools in Python have only one."""
        return self._state.tile()

    @property
    def mask(self) -> int:
        """A bit for each active lane."""
        return self._state.mask()

    @property
    def enabled(self) -> int:
        """The same, without the lanes that the instruction's predicate switches off."""
        return self._state.enabled()

    @property
    def group_id(self) -> tuple[int, int, int]:
        return self._state.group_id()

    def global_id(self, lane: int) -> tuple[int, int, int]:
        return self._state.global_id(lane)

    @property
    def data(self) -> dict[Any, Any]:
        """The tool's own, for this thread."""
        return self._state.data()

    def _lanes(self, what: str, index: int) -> NDArray[np.uint64]:
        return np.frombuffer(self._state.lanes(what, index), np.uint64)

    def operand(self, index: int = 0) -> NDArray[Any]:
        """One of the instruction's operands, in its own type. Integers are taken as signed."""
        bits = self._lanes("operand", index)
        return _typed(bits, self._instruction.operands[index]) if self._instruction else bits

    def result(self, index: int = 0) -> NDArray[Any]:
        """One of the results of an instruction that has run."""
        bits = self._lanes("result", index)
        return _typed(bits, self._instruction.results[index]) if self._instruction else bits

    def addresses(self, access: int = 0) -> NDArray[np.uint64]:
        return self._lanes("addresses", access)

    def sizes(self, access: int = 0) -> NDArray[np.uint64]:
        return self._lanes("sizes", access)

    def read(self, lane: int, address: int, size: int) -> bytes:
        """Memory of any kind, as a lane sees it."""
        return self._state.read(lane, address, size)


class Batch:
    """Executions of one instruction in one launch, a row for each. It may be kept."""

    instruction: Instruction
    order: NDArray[np.uint64]
    """The place of each among all that this callback is given for the launch."""
    threads: NDArray[np.uint64]
    masks: NDArray[np.uint32]

    def __init__(self, instruction: Instruction, count: int, words: bytearray) -> None:
        self._rows = np.frombuffer(words, np.uint64).reshape(count, -1)
        self.instruction = instruction
        self.order, self.threads = self._rows[:, 0], self._rows[:, 1]
        self.masks = self._rows[:, 2].astype(np.uint32)

    def __len__(self) -> int:
        return len(self._rows)

    def _bits(self, column: int) -> NDArray[np.bool_]:
        masks = self._rows[:, column].astype("<u4").view(np.uint8).reshape(-1, 4)
        return np.unpackbits(masks, axis=1, bitorder="little").view(np.bool_)

    @property
    def active(self) -> NDArray[np.bool_]:
        """Rows of 32 lanes, as are all below."""
        return self._bits(2)

    @property
    def enabled(self) -> NDArray[np.bool_]:
        return self._bits(3)

    def _value(self, position: int) -> NDArray[np.uint64]:
        if self._rows.shape[1] == _HEAD:
            raise UsageError("these batches were asked for with `values=False`")
        return self._rows[:, _HEAD + LANES * position :][:, :LANES]

    def operand(self, index: int = 0) -> NDArray[Any]:
        operands = self.instruction.operands
        return _typed(self._value(range(len(operands))[index]), operands[index])

    def _place(self, access: int) -> int:
        return len(self.instruction.operands) + 2 * range(len(self.instruction.accesses))[access]

    def addresses(self, access: int = 0) -> NDArray[np.uint64]:
        return self._value(self._place(access))

    def sizes(self, access: int = 0) -> NDArray[np.uint64]:
        return self._value(self._place(access) + 1)

    def result(self, index: int = 0) -> NDArray[Any]:
        it = self.instruction
        first = len(it.operands) + 2 * len(it.accesses)
        return _typed(self._value(first + range(len(it.results))[index]), it.results[index])

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} of {self.instruction!r}>"


class Count(NamedTuple):
    threads: int
    lanes: int


class Counts:
    """What the engine has counted. All is zero unless it was asked for."""

    def __init__(self, counted: "_native._Counted") -> None:
        self._reached, self._enabled, self._ways = counted

    def instruction(self, instruction: Instruction) -> Count:
        return Count(*self._reached[instruction.id])

    def enabled(self, instruction: Instruction) -> Count:
        return Count(*self._enabled[instruction.id])

    def block(self, block: Block) -> Count:
        return self.instruction(block.instructions[0])

    def way(self, block: Block, successor: int) -> Count:
        """How often it was left for the successor at this place in its list."""
        return Count(*self._ways[block.id][successor])


class Argument(NamedTuple):
    name: str
    address: int | None
    """Where a buffer starts."""


class Launch:
    """A launch that has not begun to run, or has stopped. Its methods work during one callback."""

    number: int
    global_size: tuple[int, ...]
    group_size: tuple[int, ...]
    completed: bool
    arguments: Sequence[Argument]

    def __init__(self, state: _native.LaunchState, about: _About) -> None:
        self._state = state
        self.number, global_size, group_size, self.completed, arguments = about
        self.global_size, self.group_size = tuple(global_size), tuple(group_size)
        self.arguments = tuple(Argument(*it) for it in arguments)

    def value(self, position: int) -> bytes:
        """What an argument's buffer holds now, or the value of a scalar or a struct."""
        return self._state.argument(position)

    def read(self, address: int, size: int) -> bytes:
        return self._state.read(address, size)

    def counts(self) -> Counts:
        """What this launch has added to the counters."""
        return Counts(self._state.counts())
