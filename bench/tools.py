"""Measures `icount` beside a plain replay, and a callback in C beside Oclgrind, and rewrites docs/tools.md.

The two tools must count the same, and results must match. Oclgrind gets less work, so speeds are per work-item.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from measure import GROWTH, HERE, KERNELS, LAUNCHES, Kernel, launch, machine, rewrite

PAGE = HERE.parent / "docs" / "tools.md"
BEGIN = "<!-- bench/tools writes from here -->\n"
ROUNDS = 3
HEADINGS = [
    "Kernel",
    "Plain replay: ms",
    "With `icount`: × that",
    "Its launch alone: × a plain one",
    "C callback: × Oclgrind's speed",
]


def replay(warptape: str, tape: Path, *tools: str) -> tuple[float, Any]:
    start = time.perf_counter()
    done = subprocess.run([warptape, "replay", tape, "--json", *tools], capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)["tools"]


def oclgrind(host: str, kernel: Kernel) -> float:
    """Seconds for a work-item. Its table of counts comes before the host's line."""
    source = (HERE / "kernels.cl").read_text()
    command = ["oclgrind", "--inst-counts", host, source, kernel.name, str(kernel.few), "1", kernel.output]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1]) / kernel.few


def measure(warptape: str, host: str, library: Path, kernel: Kernel) -> list[float]:
    items, tape = kernel.many // GROWTH, library.with_name("bench.tape")
    run = [warptape, "run", "--checks", "none"]
    launch(host, [*run, "--record", str(tape), "--"], kernel, items, LAUNCHES)
    icount, callback = ["--tool", "icount"], ["--tool", str(library)]
    counts = replay(warptape, tape, *icount, *callback)[1]
    if counts["icount"]["totals"]["lanes"] != counts[library.stem]["totals"]["lanes"]:
        sys.exit(f"{kernel.name}: the two tools count differently")

    def seconds(tools: list[str]) -> float:
        return launch(host, [*run, *tools, "--"], kernel, items, LAUNCHES).seconds

    # In turns, so that a busy moment of the machine does not fall on one side.
    rounds = [
        (replay(warptape, tape)[0], replay(warptape, tape, *icount)[0], seconds([]), seconds(icount))
        for _ in range(ROUNDS)
    ]
    plain, counted, plain_launch, counted_launch = map(median, zip(*rounds, strict=True))
    speed = oclgrind(host, kernel) / (seconds(callback) / items)
    return [1000 * plain, counted / plain, counted_launch / plain_launch, speed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape")
    parser.add_argument("host", help="host.c, compiled")
    parser.add_argument("kernels", nargs="*", help="measure only these, and leave the docs as they are")
    arguments = parser.parse_args()
    chosen = [kernel for kernel in KERNELS if kernel.name in arguments.kernels or not arguments.kernels]
    if unknown := set(arguments.kernels) - {kernel.name for kernel in chosen}:
        parser.error(f"no kernel is called {min(unknown)}")

    with tempfile.TemporaryDirectory() as directory:
        library = Path(directory, "every_instruction.so")
        with open(library.with_name("warptape_tool.h"), "wb") as header:
            subprocess.run([arguments.warptape, "tool-header"], stdout=header, check=True)
        compiler = ["cc", "-O2", "-shared", "-fPIC", "-I", directory, "-o", str(library)]
        subprocess.run([*compiler, HERE / "every_instruction.c"], check=True)
        rows = {f"`{it.name}`": measure(arguments.warptape, arguments.host, library, it) for it in chosen}

    rows["**Geometric mean**"] = [geometric_mean(column) for column in zip(*rows.values(), strict=True)]
    lines = [HEADINGS, ["---", *["---:"] * (len(HEADINGS) - 1)]]
    lines += [
        [name, *(f"{it:,.0f}" if it >= 20 else f"{it:.2f}" for it in row)] for name, row in rows.items()
    ]
    text = f"{machine()}.\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)
    print(text)
    if not arguments.kernels:
        rewrite(PAGE, BEGIN, text)


if __name__ == "__main__":
    main()
