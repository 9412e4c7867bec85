"""Measures what recording costs a transformer's training step on a GPU, and rewrites the table in docs/gpu.md."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, MIB, rewrite

PAGE = HERE.parent / "docs" / "gpu.md"
BEGIN = "<!-- bench/training.py writes from here -->\n"
STEPS, WARM_STEPS = 120, 20
CASES = {
    "`torch.compile`, 16 × 512 tokens": ["--compile"],
    "Eager, 16 × 512 tokens": [],
    "Eager, 1 × 128 tokens": ["--batch", "1", "--length", "128"],
}
# The first launch of a step in whose name each is found.
CHOSEN = {"layer norm": "layer_norm", "matrix product": "nvjet|gemm", "AdamW": "FusedAdam"}


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class Bench:
    warptape: str
    tape: Path
    options: list[str]

    def steps(self, *recording: str) -> list[float]:
        start = [self.warptape, "record", "-o", str(self.tape), *recording, "--"] if recording else []
        printed = output(*start, sys.executable, HERE / "transformer.py", f"--steps={STEPS}", *self.options)
        return list(json.loads(printed)["seconds"])

    def kernels(self) -> list[str]:
        return [
            it["kernel"] for it in json.loads(output(self.warptape, "info", self.tape, "launches", "--json"))
        ]

    def kept_mib(self, launch: int) -> float:
        """The size of a launch's buffers. It fails if the launch was not kept."""
        alone = self.tape.with_name("alone.tape")
        output(self.warptape, "extract", self.tape, "--launch", str(launch), "-o", alone)
        buffers = json.loads(output(self.warptape, "info", alone, "buffers", "--json"))
        return float(sum(it["size"] for it in buffers if not it["part_of"]) / MIB)

    def row(self) -> list[str]:
        if "--compile" in self.options:
            self.steps()
        plain = statistics.median(self.steps()[WARM_STEPS:])
        listed = statistics.median(self.steps("--calls-only")[WARM_STEPS:])
        kernels = self.kernels()
        period = next(n for n in range(100, len(kernels)) if kernels[-n:] == kernels[-2 * n : -n])
        # Each in a step of its own, which is counted from the end.
        launches = {}
        for step, pattern in enumerate(CHOSEN.values(), 1):
            place = next(at for at, name in enumerate(kernels[-period:]) if re.search(pattern, name))
            launches[-10 * step] = len(kernels) - 10 * step * period + place + 1
        seconds = self.steps("--launches", ",".join(map(str, launches.values())))
        if self.kernels() != kernels:
            sys.exit("the two runs made different launches")
        kept = [
            f"{seconds[step] - plain:.2f} s ({self.kept_mib(it):.0f} MiB)" for step, it in launches.items()
        ]
        return [str(period), f"{1000 * plain:.1f}", f"{listed / plain:.2f} ×", *kept]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape", help="a release build")
    warptape = parser.parse_args().warptape
    card = output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").splitlines()[0]
    torch = output(sys.executable, "-c", "import torch; print(torch.__version__)").strip()
    heads = ["Step", "Launches", "Plain, ms", "`--calls-only`", *(f"Keeping one: {name}" for name in CHOSEN)]
    rows = [heads, ["---", *["---:"] * (len(heads) - 1)]]
    with tempfile.TemporaryDirectory() as directory:
        for name, options in CASES.items():
            rows.append([name, *Bench(warptape, Path(directory) / "step.tape", options).row()])
            print(*rows[-1], sep=" | ", flush=True)
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    rewrite(PAGE, BEGIN, f"Measured on an {card.replace(',', ', driver')}, with PyTorch {torch}.\n\n{table}")


if __name__ == "__main__":
    main()
