"""Measures warptape beside PoCL and Oclgrind, and rewrites the tables in docs/performance.md.

Every run's output is compared with PoCL's, and warptape must find nothing. Oclgrind gets less work than the
others, so speeds are compared per work-item.
"""

import argparse
import math
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
BEGIN, END = "<!-- bench/run writes from here -->\n", "<!-- to here -->\n"
MIB = 2**20
GROWTH = 10
# The first launch is left out, since PoCL compiles in it.
LAUNCHES = 6
# warptape and Oclgrind each put their own platform in PoCL's place.
ON_POCL = os.environ | {"OCL_ICD_VENDORS": "pocl.icd"}


@dataclass(frozen=True)
class Kernel:
    name: str
    # Work-items for Oclgrind, which then takes a second or two; and for the others.
    few: int
    many: int
    output: str = "float"


KERNELS = [
    Kernel("blend", 2**16, GROWTH * 2**20),
    Kernel("box_filter", 2**13, GROWTH * 2**18),
    Kernel("tiled_product", 2**13, GROWTH * 2**18),
    Kernel("bitonic_sort", 2**12, GROWTH * 2**16),
    Kernel("random_walk", 2**14, GROWTH * 2**18),
    Kernel("newton", 2**14, GROWTH * 2**18),
    Kernel("window", 2**15, GROWTH * 2**18),
    Kernel("count_values", 2**16, GROWTH * 2**19, "uint"),
]


@dataclass(frozen=True)
class Run:
    items: int
    checksum: float
    peak_bytes: int
    seconds: float

    @property
    def per_item(self) -> float:
        return self.seconds / self.items


@dataclass(frozen=True)
class Row:
    kernel: Kernel
    pocl: Run
    # By warptape's `--checks`. Oclgrind's is absent where it crashed.
    ours: dict[str, Run]
    ours_at_a_tenth: dict[str, Run]
    oclgrind: dict[str, Run]
    cuda: dict[str, Run]


# Oclgrind's options that come nearest to each of warptape's `--checks`.
CHECKS = {"memory": [], "default": ["--data-races", "--uninitialized"]}


class Failed(Exception):
    pass


def launch(host: str, under: list[str], kernel: Kernel, items: int, launches: int) -> Run:
    source = (HERE / "kernels.cl").read_text()
    command = [*under, host, source, kernel.name, str(items), str(launches), kernel.output]
    done = subprocess.run(command, capture_output=True, text=True, env=ON_POCL, check=False)
    if done.returncode != 0:
        who = " ".join(under) or "PoCL"
        raise Failed(f"{kernel.name} under {who}: exit status {done.returncode}\n{done.stderr[-2000:]}")
    checksum, kib, *seconds = done.stdout.split()
    return Run(items, float(checksum), int(kib) * 1024, median(map(float, seconds[1:] or seconds)))


def measure(warptape: str, host: str, cuda_host: str, kernel: Kernel) -> Row:
    tenth = kernel.many // GROWTH
    pocl = {items: launch(host, [], kernel, items, LAUNCHES) for items in (kernel.few, tenth, kernel.many)}

    def verified(under: list[str], items: int, launches: int, program: str = host) -> Run:
        run = launch(program, under, kernel, items, launches)
        if not math.isclose(run.checksum, pocl[items].checksum, rel_tol=1e-6):
            raise Failed(f"{kernel.name} under {' '.join(under)}: the result differs from PoCL's")
        return run

    row = Row(kernel, pocl[kernel.many], {}, {}, {}, {})
    for checks, options in CHECKS.items():
        ours = [warptape, "run", "--checks", checks, "--"]
        row.ours[checks] = verified(ours, kernel.many, LAUNCHES)
        row.cuda[checks] = verified(ours, kernel.many, LAUNCHES, cuda_host)
        row.ours_at_a_tenth[checks] = verified(ours, tenth, LAUNCHES)
        try:
            row.oclgrind[checks] = verified(["oclgrind", *options], kernel.few, 1)
        except Failed as failure:
            print(f"left out: {str(failure).splitlines()[0]}", file=sys.stderr)
    return row


# A heading, and the figure for a kernel, if there is one.
Column = tuple[str, Callable[[Row], float | None]]


def markdown(heading: list[str], *rows: list[str]) -> str:
    """A table whose first column has names, and the others figures."""
    rule = ["---", *["---:"] * (len(heading) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in [heading, rule, *rows])


def table(rows: list[Row], columns: Iterable[Column], *, mean: bool) -> str:
    def figure(value: float | None) -> str:
        return "failed" if value is None else f"{value:,.0f}" if abs(value) >= 20 else f"{value:.1f}"

    headings, figures = zip(*((heading, [of(row) for row in rows]) for heading, of in columns), strict=True)
    lines = [[f"`{row.kernel.name}`", *(figure(of[at]) for of in figures)] for at, row in enumerate(rows)]
    if mean:
        known = [[value for value in of if value is not None] for of in figures]
        lines.append(
            ["**Geometric mean**", *(f"**{figure(geometric_mean(of) if of else None)}**" for of in known)]
        )
    return markdown(["Kernel", *headings], *lines)


def speed(checks: str) -> list[Column]:
    def over_oclgrind(row: Row) -> float | None:
        peer = row.oclgrind.get(checks)
        return peer.per_item / row.ours[checks].per_item if peer else None

    return [
        (f"`{checks}`: ms", lambda row: 1000 * row.ours[checks].seconds),
        ("× PoCL's time", lambda row: row.ours[checks].seconds / row.pocl.seconds),
        ("× Oclgrind's speed", over_oclgrind),
    ]


def cuda(checks: str) -> list[Column]:
    return [
        (f"`{checks}`: ms", lambda row: 1000 * row.cuda[checks].seconds),
        ("× OpenCL's time", lambda row: row.cuda[checks].seconds / row.ours[checks].seconds),
    ]


def memory(checks: str) -> list[Column]:
    def oclgrind(row: Row) -> float | None:
        peer = row.oclgrind.get(checks)
        return peer.peak_bytes / MIB if peer else None

    return [
        (f"`{checks}`", lambda row: row.ours[checks].peak_bytes / MIB),
        ("Oclgrind, on less work", oclgrind),
    ]


def growth(checks: str) -> list[Column]:
    return [
        (f"`{checks}`: time", lambda row: row.ours[checks].seconds / row.ours_at_a_tenth[checks].seconds),
        ("peak memory", lambda row: row.ours[checks].peak_bytes / row.ours_at_a_tenth[checks].peak_bytes),
    ]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else os.uname().machine
    return f"Measured on {len(os.sched_getaffinity(0))} cores ({processor})"


def setting() -> str:
    query = ["dpkg-query", "-W", "-f=${source:Upstream-Version} ", "pocl-opencl-icd", "oclgrind"]
    try:
        oclgrind, pocl = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
        peers = f", with PoCL {pocl} and Oclgrind {oclgrind}"
    except (OSError, subprocess.CalledProcessError):
        peers = ""
    return f"{machine()}{peers}."


def tables(rows: list[Row]) -> str:
    def for_each(columns: Callable[[str], list[Column]]) -> list[Column]:
        return [column for checks in CHECKS for column in columns(checks)]

    pocl_time: Column = ("PoCL: ms", lambda row: 1000 * row.pocl.seconds)
    # The host's array and the two buffers.
    data: Column = ("The program's data", lambda row: 3 * 4 * row.kernel.many / MIB)
    pocl_memory: Column = ("PoCL", lambda row: row.pocl.peak_bytes / MIB)
    less: Column = ("Oclgrind's work: 1 in", lambda row: row.kernel.many / row.kernel.few)
    return (
        f"{setting()}\n\n"
        f"## Time of a launch\n\n{table(rows, [pocl_time, *for_each(speed)], mean=True)}\n"
        f"## The same kernels in CUDA\n\n{table(rows, for_each(cuda), mean=True)}\n"
        f"## Peak memory, in MiB\n\n{table(rows, [data, pocl_memory, *for_each(memory), less], mean=False)}\n"
        f"## Growth at {GROWTH} times the work\n\n{table(rows, for_each(growth), mean=True)}"
    )


def single_launches(warptape: str, program: str) -> str:
    """The table of latency.c, each figure the least of three runs after one that fills the caches."""
    ours = [warptape, "run"]
    runners = {
        "PoCL": [],
        "`memory`": [*ours, "--checks", "memory", "--"],
        "`default`": [*ours, "--"],
    }
    text = "| | A cached build, ms | A launch of one group, µs |\n"
    text += "| --- | ---: | ---: |\n"
    for name, under in runners.items():
        runs = [
            subprocess.run([*under, program], capture_output=True, env=ON_POCL, check=True).stdout.split()
            for _ in range(4)
        ]
        build, small = (min(map(float, column)) for column in zip(*runs[1:], strict=True))
        text += f"| {name} | {1e3 * build:.1f} | {1e6 * small:.1f} |\n"
    return f"\n## Builds and single launches\n\n{text}"


def product(warptape: str, program: str) -> str:
    """The table of product.cu, each figure the median of nine rounds in which the three take turns."""

    def seconds(threads: int, copies: int) -> float:
        command = [warptape, "run", "--threads", str(threads), "--", program]
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(copies)]
        printed = [run.communicate()[0] for run in runs]
        if any(run.returncode for run in runs):
            sys.exit("the product has failed")
        return max(map(float, printed))

    rounds = [[seconds(2, 1), seconds(1, 1), seconds(1, 2)] for _ in range(9)]
    two, one, beside = map(median, zip(*rounds, strict=True))
    return (
        "\n## A tiled product of 1,024³\n\n"
        "| Two threads, s | One thread, s | Speed-up | The machine's own speed-up |\n"
        "| ---: | ---: | ---: | ---: |\n"
        f"| {two:.2f} | {one:.2f} | {one / two:.2f} | {2 * one / beside:.2f} |\n"
    )


def library(warptape: str, program: str) -> str:
    """The table of blas.c."""

    def routines(*under: str) -> dict[str, tuple[float, float]]:
        done = subprocess.run([*under, program], stdout=subprocess.PIPE, text=True, env=ON_POCL, check=True)
        lines = map(str.split, done.stdout.splitlines())
        return {name: (float(checksum), float(seconds)) for name, checksum, seconds in lines}

    pocl = routines()
    ratios: dict[str, list[float]] = {name: [] for name in pocl}
    for checks in CHECKS:
        for name, (checksum, seconds) in routines(warptape, "run", "--checks", checks, "--").items():
            if not math.isclose(checksum, pocl[name][0], rel_tol=1e-4):
                sys.exit(f"{name} under `{checks}`: the result differs from PoCL's")
            ratios[name].append(seconds / pocl[name][1])
    rows = [[name, f"{1000 * pocl[name][1]:.0f}", *(f"{it:.1f}" for it in ratios[name])] for name in pocl]
    means = (f"**{geometric_mean(column):.1f}**" for column in zip(*ratios.values(), strict=True))
    heading = ["Routine", "PoCL: ms", *(f"`{checks}`: × PoCL's time" for checks in CHECKS)]
    return "\n## CLBlast\n\n" + markdown(heading, *rows, ["**Geometric mean**", "", *means])


def rewrite(page: Path, begin: str, text: str) -> None:
    before, rest = page.read_text().split(begin)
    page.write_text(before + begin + text + END + rest.split(END)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape")
    parser.add_argument("host", help="host.c, compiled")
    parser.add_argument("cuda_host", help="host.cu, compiled")
    parser.add_argument("latency", help="latency.c, compiled")
    parser.add_argument("blas", help="blas.c, compiled")
    parser.add_argument("product", help="product.cu, compiled")
    parser.add_argument("kernels", nargs="*", help="measure only these, and leave the docs as they are")
    arguments = parser.parse_args()
    names = [kernel.name for kernel in KERNELS]
    if unknown := set(arguments.kernels) - set(names):
        parser.error(f"no kernel is called {min(unknown)}; there are {', '.join(names)}")

    rows = []
    for kernel in KERNELS:
        if kernel.name in (arguments.kernels or names):
            print(kernel.name, file=sys.stderr)
            try:
                rows.append(measure(arguments.warptape, arguments.host, arguments.cuda_host, kernel))
            except Failed as failure:
                sys.exit(str(failure))
    text = tables(rows)
    print(text)
    if not arguments.kernels:
        text += library(arguments.warptape, arguments.blas)
        text += single_launches(arguments.warptape, arguments.latency)
        rewrite(PAGE, BEGIN, text + product(arguments.warptape, arguments.product))


if __name__ == "__main__":
    main()
