"""Measures `diff` and `view` on tapes of a gigabyte, and rewrites the figures in their pages under docs."""

import argparse
import importlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, MIB, Failed, machine, rewrite

BEGIN = "<!-- bench/data writes from here -->\n"
ROUNDS = 3
PAGE_LIMIT = 20_000_000


@dataclass(frozen=True)
class Run:
    seconds: float
    bytes_read: int


def run(*command: str | Path) -> Run:
    environment = os.environ | {"OCL_ICD_VENDORS": "pocl.icd"}
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=said, stderr=said, env=environment)
        # Its counters can be read for as long as it is not reaped.
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        bytes_read = int(Path(f"/proc/{child.pid}/io").read_text().split()[1])
        if child.wait() != 0:
            said.seek(0)
            raise Failed(
                f"{shlex.join(map(str, command))}: exit status {child.returncode}\n{said.read()[-2000:]}"
            )
    return Run(seconds, bytes_read)


def quickest(*command: str | Path) -> Run:
    return min((run(*command) for _ in range(ROUNDS)), key=lambda it: it.seconds)


def diff(warptape: str, launches: str, scratch: Path) -> str:
    tapes = [scratch / name for name in "ab"]
    for tape in tapes:
        run(warptape, "record", "-o", tape, "--", launches, "1000", "64", str(MIB))
    size = sum(tape.stat().st_size for tape in tapes)
    ours, reading = quickest(warptape, "diff", *tapes), quickest("cksum", *tapes)
    if ours.bytes_read > size / 20:
        raise Failed(f"diff read {ours.bytes_read:,} of {size:,} bytes")
    for tape in tapes:
        tape.unlink()
    return (
        f"{machine()}.\nTwo recordings of 1,000 launches that each write 1 MiB of noise make {size / MIB:,.0f} MiB\n"
        f"of tapes. `diff` reads {ours.bytes_read / MIB:.1f} MiB of them ({ours.bytes_read / size:.2%}), in "
        f"{ours.seconds:.3f} s. `cksum`, which only reads both files, takes {reading.seconds / ours.seconds:.1f} × as long.\n"
    )


def view(warptape: str, launches: str, scratch: Path) -> str:
    tape, page = scratch / "c", scratch / "c.html"
    run(warptape, "record", "-o", tape, "--", launches, "10000", "64", str(104 << 10))
    making, checking = run(warptape, "view", tape, "-o", page), run(warptape, "check", tape)
    if page.stat().st_size > PAGE_LIMIT:
        raise Failed(f"the page has {page.stat().st_size:,} bytes")
    with importlib.import_module("browser").Browser() as browser:
        start = time.perf_counter()
        browser.open(page)
        opening = time.perf_counter() - start
        browser.shows("contents are left out for")
        times = []
        for address in (
            "#flow",
            "#launch/10000",
            "#kernel/1",
            "#buffer/1",
            "#launch/1",
            "#flow/9000",
            "#overview",
        ):
            start = time.perf_counter()
            browser.go(address)
            browser.until("[...document.querySelectorAll('.maps, .film a')].every(it => it.children.length)")
            browser.painted()
            times.append(time.perf_counter() - start)
    return (
        f"{machine()}. A tape of 10,000 launches and {tape.stat().st_size / 1e9:.2f} GB of noise gives a page of\n"
        f"{page.stat().st_size / 1e6:.1f} MB in {making.seconds:.1f} s, which is {making.seconds / checking.seconds:.1f} × "
        f"the time of `check`. Headless Chromium with no GPU opens it in {opening:.2f} s,\n"
        f"and draws the slowest of seven views in {max(times):.2f} s.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape")
    parser.add_argument("launches", help="launches.c, compiled")
    arguments = parser.parse_args()
    # Beside the build, because a temporary directory may be in memory.
    with tempfile.TemporaryDirectory(dir=Path(arguments.launches).parent) as scratch:
        for measure in (diff, view):
            try:
                text = measure(arguments.warptape, arguments.launches, Path(scratch))
            except Failed as failure:
                sys.exit(f"error: {failure}")
            print(text, end="")
            rewrite(HERE.parent / "docs" / f"{measure.__name__}.md", BEGIN, text)


if __name__ == "__main__":
    main()
