"""A kernel as tools see it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Location(NamedTuple):
    file: str
    line: int
    column: int


class Operand(NamedTuple):
    type: Literal["i1", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "pointer"]
    name: str | None
    """The register, in PTX."""


class Access(NamedTuple):
    kind: Literal["load", "store", "atomic"]
    space: Literal["global", "constant", "shared", "private", "generic"]
    bytes: int | None
    """What each lane moves, unless that is known only as it runs."""


class Operations(NamedTuple):
    """The arithmetic of one lane."""

    integer: int
    half: int
    float: int
    double: int


@dataclass(frozen=True, eq=False)
class Instruction:
    """One of LLVM's or of PTX's, in one place that its function was inlined at."""

    id: int
    block: int = field(repr=False)
    offset: int = field(repr=False)
    """Its place in its block."""
    opcode: str
    location: Location | None
    listing: Location | None = field(repr=False)
    """Where the PTX has it."""
    operands: tuple[Operand, ...] = field(repr=False)
    results: tuple[Operand, ...] = field(repr=False)
    accesses: tuple[Access, ...] = field(repr=False)
    operations: Operations = field(repr=False)
    is_guarded: bool = field(repr=False)
    is_branch: bool = field(repr=False)
    ends_thread: bool = field(repr=False)


@dataclass(frozen=True, eq=False)
class Block:
    id: int
    instructions: tuple[Instruction, ...] = field(repr=False)
    successors: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    language: Literal["opencl", "cuda"]
    blocks: tuple[Block, ...] = field(repr=False)
    instructions: tuple[Instruction, ...] = field(repr=False)
    parts: tuple[Instruction, ...] = field(repr=False)
    """The accesses that an instruction makes in a loop of its own. They can be followed like instructions."""

    @property
    def accessors(self) -> tuple[Instruction, ...]:
        """The instructions and parts that access memory."""
        return tuple(it for it in self.instructions + self.parts if it.accesses)


def _instruction(data: dict[str, Any]) -> Instruction:
    made: dict[str, Any] = {key: data[key] and Location(*data[key]) for key in ("location", "listing")}
    for key, kind in [("operands", Operand), ("results", Operand), ("accesses", Access)]:
        made[key] = tuple(kind(*it) for it in data[key])
    made["operations"] = Operations(*data["operations"])
    return Instruction(**data | made)


def kernel_of(data: dict[str, Any]) -> Kernel:
    instructions, parts = (tuple(map(_instruction, data[key])) for key in ("instructions", "parts"))
    blocks = (
        Block(number, instructions[start:end], tuple(successors))
        for number, (start, end, successors) in enumerate(data["blocks"])
    )
    return Kernel(data["name"], data["language"], tuple(blocks), instructions, parts)
