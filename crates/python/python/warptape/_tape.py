"""An open file, and what is done with all of its launches."""

import json
import os
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import natural
from ._debug import Debugger
from ._errors import UsageError
from ._launch import Launch
from ._model import Buffer, Event, Kernel, Program, entity
from ._results import Report, Verdict, verdict
from ._show import Listing, html_text
from .tools import Results, Tool, _analyse

# Enough to keep a small cluster busy. Each one compiles its kernels anew.
DEFAULT_SHARDS = 16


def _check_shard(path: Path, shard: tuple[int, int], options: dict[str, Any]) -> Report:
    return Report(*_native.Tape(path).check(_native.Options(**options), shard))


class Tape:
    """A recorded run, or an Ocelot checkpoint. Pickling it keeps only its path."""

    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._native = _native.Tape(path)
        self.path = Path(path).absolute()

    def __reduce__(self) -> tuple[type["Tape"], tuple[Path]]:
        return Tape, (self.path,)

    @property
    def command(self) -> list[str]:
        """The recorded program and its arguments."""
        return self._native.command()

    def info(self, topic: str = "") -> Any:
        """What `warptape info FILE TOPIC --json` prints, parsed."""
        return json.loads(self._native.info(topic))

    @cached_property
    def programs(self) -> Listing[Program]:
        return Listing(entity(Program, it) for it in self.info("programs"))

    @cached_property
    def kernels(self) -> Listing[Kernel]:
        return Listing(entity(Kernel, it) for it in self.info("kernels"))

    @cached_property
    def buffers(self) -> Listing[Buffer]:
        return Listing(entity(Buffer, it) for it in self.info("buffers"))

    @cached_property
    def events(self) -> Listing[Event]:
        return Listing(entity(Event, it) for it in self.info("events"))

    @cached_property
    def launches(self) -> Listing[Launch]:
        return Listing(Launch(it, self._numbers) for it in self._native.launches())

    def launch(self, number: int) -> Launch:
        """The launch with this number. Numbers start at 1."""
        return Launch(self._native.launch(natural("a launch's number", number)), self._numbers)

    def _numbers(self, name: str) -> list[int]:
        return [buffer.number for buffer in self.buffers if buffer.name == name]

    def debug(
        self, launch: int | None = None, *, checks: str = "default", seed: int = 0, source: str | None = None
    ) -> Debugger:
        """Opens a launch, or the first, as `warptape debug` does."""
        options = _native.Options(checks=checks, seed=seed, source=source)
        return Debugger(self._native.debug(None if launch is None else natural("a launch", launch), options))

    def check(
        self,
        *,
        checks: str = "default",
        threads: int = 0,
        seed: int = 0,
        source: str | None = None,
        suppress: str = "",
        executor: Executor | None = None,
        shards: int | None = None,
        shard: tuple[int, int] | None = None,
    ) -> Report:
        """Checks the calls and every launch, as `warptape check` does.

        `source` is edited source, and `suppress` is the text of suppression rules. An `executor` is given the
        work as `shards` tasks, and its workers must find the file at the same path. `shard=(K, N)` checks
        only that part, for `Report.merge`.
        """
        options: dict[str, Any] = {
            "checks": checks,
            "threads": threads,
            "seed": seed,
            "source": source,
            "suppress": suppress,
        }
        settings = _native.Options(**options)
        if executor is None and shards is None:
            part = shard and (natural("a shard", shard[0], 32), natural("a number of shards", shard[1], 32))
            return Report(*self._native.check(settings, part))
        if executor is None or shard is not None or (shards is not None and shards < 1):
            raise UsageError("`shards` is a number from 1 up that goes with `executor`, and `shard` does not")
        count = max(1, min(shards or DEFAULT_SHARDS, len(self.launches)))
        tasks = [executor.submit(_check_shard, self.path, (k, count), options) for k in range(1, count + 1)]
        try:
            return Report.merge(task.result() for task in tasks)
        finally:
            for task in tasks:
                task.cancel()

    def replay(
        self, *, rtol: float | None = None, atol: float = 0.0, threads: int = 0, source: str | None = None
    ) -> Listing[Verdict]:
        """Runs every launch again on the emulator, and compares its results with the recorded ones."""
        options = _native.Options(rtol=rtol, atol=atol, threads=threads, source=source)
        return Listing(verdict(*parts) for parts in self._native.replay(options))

    def analyse(
        self, *tools: Tool, checks: str = "none", threads: int = 0, source: str | None = None
    ) -> Results:
        """Runs every launch under the tools: functions, or what would follow `--tool`. See `warptape.tools`."""
        options = _native.Options(checks=checks, threads=threads, source=source)
        return _analyse(tools, options, lambda options: Report(*self._native.check(options, None)))

    def __repr__(self) -> str:
        return f"<Tape {str(self.path)!r} of {' '.join(self.command)!r}>"

    def _repr_html_(self) -> str:
        parts = {"Kernels": self.kernels._repr_html_(), "Buffers": self.buffers._repr_html_()}
        return html_text(repr(self)) + "".join(f"<h4>{name}</h4>{it}" for name, it in parts.items())


def open(path: str | os.PathLike[str]) -> Tape:
    """Opens a tape or an Ocelot checkpoint, which it tells apart by their content."""
    return Tape(path)
