"""What checks and replays give. All of it is plain data, and can be pickled."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._show import Listing, html_text


@dataclass(frozen=True)
class Location:
    """A place in a source file. `source` is the text of its line."""

    file: str
    line: int
    column: int
    function: str | None
    source: str | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def _location(facts: dict[str, Any] | None) -> Location | None:
    keys = ("file", "line", "column", "function", "source")
    return Location(*(facts[key] for key in keys)) if facts else None


@dataclass(frozen=True)
class Finding:
    """A fault in the user's program. `details` has all the keys of the JSON report."""

    number: int
    kind: str
    severity: str
    message: str
    kernel: str | None
    launch: int | None
    count: int
    location: Location | None
    details: dict[str, Any] = field(repr=False, hash=False)

    def _row(self) -> dict[str, object]:
        names = ("number", "severity", "kind", "location", "message", "count")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Unsupported:
    """Something that warptape could not emulate."""

    message: str
    kernel: str | None
    launch: int | None
    location: Location | None


class Report:
    """What a check found. It prints as the command shows it."""

    findings: Listing[Finding]
    """Errors, warnings and notes, with causes first."""
    unsupported: tuple[Unsupported, ...]
    launches: int
    """How many were emulated."""
    printed: str
    """What the kernels' `printf` wrote."""
    notices: tuple[str, ...]
    """The command's warnings, such as about a tape that was cut short."""

    def __init__(self, text: str, printed: bytes = b"", notices: Sequence[str] = ()) -> None:
        """Reads a JSON report."""
        _native.render(text, False)
        document = json.loads(text.lstrip("\ufeff"))
        keys = ("number", "kind", "severity", "message", "kernel", "launch", "count")
        self.findings = Listing(
            Finding(**{key: it[key] for key in keys}, location=_location(it["location"]), details=it)
            for it in document["findings"]
        )
        self.unsupported = tuple(
            Unsupported(it["message"], it["kernel"], it["launch"], _location(it["location"]))
            for it in document["unsupported"]
        )
        self.launches = document["launches"]
        self.printed = printed.decode(errors="replace")
        self.notices = tuple(notices)
        self._text = text
        self._interrupted = bool(document["interrupted"])
        self._shard: int = document.get("shard", {}).get("index", 0)

    @staticmethod
    def merge(shards: "Iterable[Report]") -> "Report":
        """Joins the reports of all the shards of one check into that of the whole check."""
        parts = sorted(shards, key=lambda part: part._shard)
        printed = "".join(part.printed for part in parts).encode()
        notices = dict.fromkeys(notice for part in parts for notice in part.notices)
        return Report(_native.merge([part._text for part in parts]), printed, list(notices))

    @property
    def errors(self) -> Listing[Finding]:
        return Listing(it for it in self.findings if it.severity == "error")

    @property
    def ok(self) -> bool:
        """Whether the check found no error and left nothing out, so that the command would exit with 0."""
        return not (self.errors or self.unsupported or self._interrupted)

    def __bool__(self) -> bool:
        raise TypeError("a report is neither true nor false: ask for its `ok` or its `findings`")

    def json(self) -> str:
        """What `--report FILE.json` writes."""
        return self._text

    def sarif(self) -> str:
        """What `--report FILE.sarif` writes."""
        return _native.render(self._text, True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and (self._text, self.printed) == (other._text, other.printed)

    def __repr__(self) -> str:
        return _native.render(self._text, False)

    def _repr_html_(self) -> str:
        return html_text(repr(self))


@dataclass(frozen=True)
class Difference:
    """A buffer with `count` values that do not agree with the recorded ones, the first at byte `offset`."""

    buffer: int
    name: str | None
    count: int
    offset: int
    largest_error: float


@dataclass(frozen=True)
class Verdict:
    """Whether a launch gave its recorded results again. It is true only if it did."""

    launch: int
    kernel: str
    matches: bool | None
    """None if the results were not compared, and then `reason` says why."""
    reason: str | None
    differences: tuple[Difference, ...]
    printed: str
    _text: str

    def __bool__(self) -> bool:
        return self.matches is True

    def __repr__(self) -> str:
        return self._text

    def _row(self) -> dict[str, object]:
        result = " ".join(self._text.split("`: ", 1)[-1].split())
        return {"launch": self.launch, "kernel": self.kernel, "result": result}


def verdict(facts: str, text: str, printed: bytes) -> Verdict:
    it = json.loads(facts)
    keys = ("buffer", "parameter", "count", "offset", "largest_error")
    differences = tuple(Difference(*(each[key] for key in keys)) for each in it["buffers"] if each["count"])
    said = printed.decode(errors="replace")
    return Verdict(it["number"], it["kernel"], it["matches"], it["reason"], differences, said, text)
