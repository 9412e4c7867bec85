"""The programs, kernels, buffers and events of a tape, as they were at its end.

Each has the main keys of what `warptape info --json` prints; `Tape.info` gives all of them.
"""

from dataclasses import dataclass, fields
from typing import Any, TypeVar


@dataclass(frozen=True)
class Site:
    """A place in the host program, as far as it is known."""

    file: str | None
    line: int | None
    function: str | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else self.function or ""


@dataclass(frozen=True)
class Reference:
    """Names a kernel or a buffer."""

    number: int
    name: str


@dataclass(frozen=True)
class Entity:
    number: int
    site: Site | None

    def _columns(self, *names: str) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("number", *names, "site")}


@dataclass(frozen=True)
class Program(Entity):
    """An OpenCL program or a CUDA module."""

    origin: str
    options: str | None
    kernels: tuple[Reference, ...]

    def _row(self) -> dict[str, object]:
        return self._columns("origin", "options") | {"kernels": ", ".join(it.name for it in self.kernels)}


@dataclass(frozen=True)
class Kernel(Entity):
    """A kernel object. A program can make several of one name."""

    name: str
    program: int
    launches: int
    buffers: tuple[Reference, ...]

    def _row(self) -> dict[str, object]:
        return self._columns("name", "program", "launches")


@dataclass(frozen=True)
class Buffer(Entity):
    """A buffer, an image or an allocation."""

    name: str
    size: int
    access: str
    state: str
    kernels: tuple[Reference, ...]

    def _row(self) -> dict[str, object]:
        return self._columns("name", "size", "access", "state")


@dataclass(frozen=True)
class Event(Entity):
    """Something that the host did."""

    kind: str
    function: str
    text: str
    blocking: bool
    waits: tuple[int, ...]
    launch: int | None
    kernels: tuple[Reference, ...]
    buffers: tuple[Reference, ...]

    def _row(self) -> dict[str, object]:
        return self._columns("function", "text")


E = TypeVar("E", bound=Entity)


def entity(kind: type[E], facts: dict[str, Any]) -> E:
    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return Reference(value["number"], value["name"])
        return tuple(map(convert, value)) if isinstance(value, list) else value

    where = facts["where"]
    values = {field.name: convert(facts[field.name]) for field in fields(kind) if field.name != "site"}
    return kind(site=where and Site(where["file"], where["line"], where["function"]), **values)
