"""Measures the debugger beside a plain replay, and rewrites the table in docs/debugger.md."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from measure import HERE, MIB, Failed, machine, rewrite

PAGE = HERE.parent / "docs" / "debugger.md"
BEGIN = "<!-- bench/debugger writes from here -->\n"
SOURCE = (HERE / "kernels.cl").read_text()
INSTRUCTIONS = 10**9
# Work-items come in multiples of this, which every kernel can take.
UNIT = 1024
ROUNDS = 3
STEPS = 30
KERNELS = ["blend", "box_filter", "tiled_product", "bitonic_sort", "random_walk"]


@dataclass(frozen=True)
class Bench:
    warptape: str
    host: str
    tape: str

    def run(self, *words: str) -> tuple[float, str]:
        start = time.perf_counter()
        done = subprocess.run([self.warptape, *words], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise Failed(f"warptape {words[0]}: exit status {done.returncode}\n{done.stderr[-2000:]}")
        return time.perf_counter() - start, done.stdout

    def record(self, kernel: str, items: int) -> int:
        """Gives the thread instructions of the launch."""
        program = [self.host, SOURCE, kernel, str(items), "1", "float"]
        self.run("run", "--checks", "none", "--record", self.tape, "--", *program)
        counts = json.loads(self.run("replay", self.tape, "--json", "--tool", "icount")[1])
        return sum(int(line["lanes"]) for line in counts["tools"]["icount"]["kernels"][0]["lines"])

    def converse(self, commands: list[str]) -> tuple[list[float], int]:
        """The seconds that each command takes, and the debugger's peak size in bytes."""
        words = [self.warptape, "debug", self.tape, "--batch"]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as debugger:
            assert debugger.stdin and debugger.stdout
            seconds = []
            for command in commands:
                start = time.perf_counter()
                print(command, "echo done", sep="\n", file=debugger.stdin, flush=True)
                if "done\n" not in iter(debugger.stdout.readline, ""):
                    raise Failed(f"the debugger has failed at `{command}`")
                seconds.append(time.perf_counter() - start)
            status = Path(f"/proc/{debugger.pid}/status").read_text()
            return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024


def last_store(kernel: str) -> int:
    lines = SOURCE.splitlines()
    start = next(number for number, line in enumerate(lines) if f"void {kernel}(" in line)
    return max(number for number in range(start, lines.index("}", start)) if "out[" in lines[number]) + 1


def row(bench: Bench, kernel: str) -> str:
    sample = 64 * UNIT
    items = (INSTRUCTIONS * sample // bench.record(kernel, sample) // UNIT + 1) * UNIT
    instructions = bench.record(kernel, items)
    # The last work-item's store, so that the whole launch lies before it.
    stop = [f"break {last_store(kernel)} if get_global_id(0) == {items - 1}", "run"]
    script = [word for command in stop for word in ("-e", command)]
    replays, runs = [], []
    for _ in range(ROUNDS):
        replays.append(bench.run("replay", bench.tape)[0])
        seconds, said = bench.run("debug", bench.tape, "--batch", *script)
        if f"Breakpoint 1, work-item {items - 1} " not in said:
            raise Failed(f"{kernel} has not stopped at its breakpoint:\n{said}")
        runs.append(seconds)
    rounds = [bench.converse(stop + ["reverse-stepi", "reverse-step"] * (STEPS // 2)) for _ in range(ROUNDS)]
    steps = [min(times) for times in zip(*(times[len(stop) :] for times, _ in rounds), strict=True)]
    replay, own, peak = min(replays), 8 * items, max(size for _, size in rounds)
    return (
        f"| {kernel} | {instructions / 1e9:.2f} | {replay:.2f} | {min(runs) / replay:.2f} × "
        f"| {mean(steps) / replay:.2%} | {max(steps) / replay:.2%} | {own / MIB:.0f} | {peak / own:.2f} × |\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape")
    parser.add_argument("host", help="host.c, compiled")
    parser.add_argument("kernels", nargs="*", help="measure only these, and leave the docs alone")
    arguments = parser.parse_args()
    text = (
        f"{machine()}. The breakpoint has a condition that holds for the last work-item.\n\n"
        "| Kernel | Instructions, 10⁹ | Replay, s | To the breakpoint | Reverse step, mean | Slowest "
        "| Buffers, MiB | Peak memory |\n| --- |" + " ---: |" * 7 + "\n"
    )
    with tempfile.TemporaryDirectory(dir=Path(arguments.host).parent) as scratch:
        bench = Bench(arguments.warptape, arguments.host, str(Path(scratch, "bench.tape")))
        try:
            text += "".join(row(bench, kernel) for kernel in arguments.kernels or KERNELS)
        except Failed as failure:
            sys.exit(f"error: {failure}")
    print(text, end="")
    if not arguments.kernels:
        rewrite(PAGE, BEGIN, text)


if __name__ == "__main__":
    main()
