"""Measures whole runs on PoCL, plain and recorded, and rewrites the tables in docs/recording.md."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, MIB, Failed, machine, rewrite

PAGE = HERE.parent / "docs" / "recording.md"
BEGIN = "<!-- bench/recording writes from here -->\n"
ROUNDS = 5


@dataclass(frozen=True)
class Run:
    seconds: float
    stdout: str
    tape_bytes: int

    @property
    def peak_mib(self) -> float:
        """Of launches.c, which prints it."""
        return int(self.stdout.split()[1]) / 1024


@dataclass(frozen=True)
class Bench:
    warptape: str
    launches: str
    sgemm: str
    tape: Path

    def time(self, command: list[str]) -> Run:
        environment = os.environ | {"OCL_ICD_VENDORS": "pocl.icd"}
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise Failed(f"{shlex.join(command)}: exit status {done.returncode}\n{done.stderr[-2000:]}")
        return Run(seconds, done.stdout, self.tape.stat().st_size if self.tape.exists() else 0)

    def record(self, command: list[str], *options: str) -> Run:
        self.tape.unlink(missing_ok=True)
        return self.time([self.warptape, "record", "-o", str(self.tape), *options, "--", *command])

    def compare(self, command: list[str], rounds: int = ROUNDS) -> list[Run]:
        """The quickest plain, calls-only and full runs. They take turns, after a round that fills caches."""
        runs = [
            (self.time(command), self.record(command, "--calls-only"), self.record(command))
            for _ in range(1 + rounds)
        ]
        return [min(kind, key=lambda run: run.seconds) for kind in zip(*runs[1:], strict=True)]

    def stir(self, count: int, read: int = 64, changed: int = 64) -> list[str]:
        return [self.launches, str(count), str(read), str(changed)]

    def info(self, changed: int) -> Run:
        self.record(self.stir(128, changed=changed))
        runs = [self.time([self.warptape, "info", str(self.tape)]) for _ in range(4 * ROUNDS)]
        return min(runs, key=lambda run: run.seconds)


HEADING = (
    "| Whole run | Plain, s | `--calls-only` | Full | Tape, MiB |\n| --- | ---: | ---: | ---: | ---: |\n"
)


def row(name: str, runs: list[Run]) -> str:
    plain, calls, full = runs
    ratios = " | ".join(f"{run.seconds / plain.seconds:.2f} ×" for run in (calls, full))
    return f"| {name} | {plain.seconds:.2f} | {ratios} | {full.tape_bytes / MIB:,.1f} |\n"


def tables(bench: Bench) -> str:
    sgemm = bench.compare([bench.sgemm])
    count = 100_000
    tiny, fewer = bench.compare(bench.stir(count)), bench.record(bench.stir(count // 5))
    steady = bench.compare(bench.stir(1000, read=64 * MIB), rounds=1)
    for plain, *recorded in (sgemm, tiny, steady):
        if any(run.stdout.split()[0] != plain.stdout.split()[0] for run in recorded):
            raise Failed("a recorded run's result differs from the plain run's")
    calls, full = (1e6 * (run.seconds - tiny[0].seconds) / count for run in tiny[1:])
    small, large = bench.info(64), bench.info(16 * MIB)
    return (
        f"{machine()}, with PoCL.\n\n{HEADING}"
        + row("CLBlast's SGEMM, 11 times at n = 1024", sgemm)
        + row("100,000 tiny launches", tiny)
        + row("1,000 tiny launches that are given one unchanged 64 MiB buffer", steady)
        + f"\n- A tiny launch costs {calls:.0f} µs more with `--calls-only`, and {full:.0f} µs more in full.\n"
        f"- The program's peak size is {tiny[0].peak_mib:.0f} MiB plain, {fewer.peak_mib:.0f} MiB with "
        f"{count // 5:,} launches recorded, and {tiny[2].peak_mib:.0f} MiB with {count:,}.\n"
        f"- `info` takes {1000 * large.seconds:.1f} ms on a tape of {large.tape_bytes / MIB:,.0f} MiB, and "
        f"{1000 * small.seconds:.1f} ms on one of {small.tape_bytes / 1024:.0f} KiB with the same calls.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape")
    parser.add_argument("launches", help="launches.c, compiled")
    parser.add_argument("sgemm", help="sgemm.c, compiled")
    parser.add_argument("commands", nargs="*", help="measure these command lines, and leave the docs alone")
    arguments = parser.parse_args()
    # Beside the build, because a temporary directory may be in memory.
    with tempfile.TemporaryDirectory(dir=Path(arguments.launches).parent) as scratch:
        bench = Bench(arguments.warptape, arguments.launches, arguments.sgemm, Path(scratch, "bench.tape"))
        try:
            rows = [row(f"`{line}`", bench.compare(shlex.split(line))) for line in arguments.commands]
            text = HEADING + "".join(rows) if rows else tables(bench)
        except Failed as failure:
            sys.exit(f"error: {failure}")
    print(text, end="")
    if not rows:
        rewrite(PAGE, BEGIN, text)


if __name__ == "__main__":
    main()
