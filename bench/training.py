"""Measures what recording costs a transformer's training step on a GPU, and rewrites the table in docs/gpu.md."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from measure import HERE, MIB, markdown, rewrite

PAGE = HERE.parent / "docs" / "gpu.md"
BEGIN = "<!-- bench/training.py writes from here -->\n"
# The step waits for the host, whose speed drifts and differs between processes. So several of each kind take turns.
PROCESSES, ROUNDS, TURN = 3, 5, 10
COMPILED = ["--compile"]
CASES = {
    "`torch.compile`, 16 × 512 tokens": COMPILED,
    "Eager, 16 × 512 tokens": [],
    "Eager, 1 × 128 tokens": ["--batch", "1", "--length", "128"],
}
# The first launch of a step in whose name each is found.
CHOSEN = {"Layer norm": "layer_norm", "Matrix product": "nvjet|gemm", "AdamW": "FusedAdam"}
TRAIN = [sys.executable, str(HERE / "transformer.py")]


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class Trainer:
    """A process that takes steps when it is told to."""

    def __init__(self, *command: str) -> None:
        self.process = subprocess.Popen(
            [*command, "--paced"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.seconds: list[float] = []
        self.start()

    def start(self) -> None:
        assert self.process.stdin
        print("\n" * TURN, end="", file=self.process.stdin, flush=True)

    def wait(self) -> list[float]:
        assert self.process.stdout
        return [float(self.process.stdout.readline()) for _ in range(TURN)]


class Bench:
    def __init__(self, warptape: str, directory: Path, options: list[str]) -> None:
        self.warptape, self.directory, self.train = warptape, directory, [*TRAIN, *options]
        plain = [Trainer(*self.train) for _ in range(PROCESSES)]
        listed = [Trainer(*self.recording(f"{n}.tape", "--calls-only")) for n in range(PROCESSES)]
        everyone = [trainer for pair in zip(plain, listed, strict=True) for trainer in pair]
        for trainer in everyone:
            trainer.wait()
        for trainer in everyone * ROUNDS:
            trainer.start()
            trainer.seconds += trainer.wait()
        for trainer in everyone:
            assert trainer.process.stdin
            trainer.process.stdin.close()
        if any(trainer.process.wait() for trainer in everyone):
            sys.exit("a run has failed")
        medians = [[statistics.median(it.seconds) for it in kind] for kind in (plain, listed)]
        print("plain and recorded, in ms:", *([round(1000 * it, 1) for it in kind] for kind in medians))
        self.plain, self.listed = map(statistics.mean, medians)
        self.kernels = kernels = self.launched("0.tape")
        self.period = next(n for n in range(100, len(kernels)) if kernels[-n:] == kernels[-2 * n : -n])

    def recording(self, tape: str, *options: str) -> list[str]:
        return [self.warptape, "record", "-o", str(self.directory / tape), *options, "--", *self.train]

    def launched(self, tape: str) -> list[str]:
        listing = output(self.warptape, "info", self.directory / tape, "launches", "--json")
        return [it["kernel"] for it in json.loads(listing)]

    def row(self) -> list[str]:
        return [str(self.period), f"{1000 * self.plain:.1f}", f"{self.listed / self.plain:.2f} ×"]

    def sizes(self, launch: int) -> list[str]:
        """Of a launch's tensors and of its file, and how much of its results that holds."""
        alone = self.directory / "alone.tape"
        command = [self.warptape, "extract", str(self.directory / "kept.tape"), f"--launch={launch}"]
        said = subprocess.run([*command, "-o", str(alone)], capture_output=True, text=True, check=True).stderr
        buffers = json.loads(output(self.warptape, "info", alone, "buffers", "--json"))
        tensors, part = sum(it["size"] for it in buffers if not it["part_of"]), re.search(r"\d+%", said)
        return [f"{tensors / MIB:.1f}", f"{alone.stat().st_size / MIB:.1f}", part[0] if part else "All"]

    def kept(self) -> list[list[str]]:
        # Each in a step of its own, which is counted from the end.
        launches, last = {}, self.kernels[-self.period :]
        for turn, pattern in enumerate(CHOSEN.values(), 1):
            place = next(at for at, name in enumerate(last) if re.search(pattern, name))
            launches[-TURN * turn] = len(self.kernels) - TURN * turn * self.period + place + 1
        command = self.recording("kept.tape", "--launches", ",".join(map(str, launches.values())))
        seconds = json.loads(output(*command, f"--steps={(ROUNDS + 1) * TURN}"))["seconds"]
        if self.launched("kept.tape") != self.kernels:
            sys.exit("the two runs made different launches")
        return [
            [name, f"{seconds[step] - self.plain:.2f}", *self.sizes(launch)]
            for name, (step, launch) in zip(CHOSEN, launches.items(), strict=True)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptape", help="a release build")
    parser.add_argument("--warm", action="store_true", help="PyTorch has compiled the model before")
    options = parser.parse_args()
    card = output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").splitlines()[0]
    if not options.warm:
        output(*TRAIN, *COMPILED, "--steps=1")
    steps = [["Step", "Launches", "Plain, ms", "`--calls-only`"]]
    kept = [["Launch that is kept", "Adds, s", "Tensors, MiB", "Extracted, MiB", "Of its results"]]
    with tempfile.TemporaryDirectory() as directory:
        for name, case in CASES.items():
            bench = Bench(options.warptape, Path(directory), case)
            steps.append([name, *bench.row()])
            print(*steps[-1], sep=" | ", flush=True)
            if case is COMPILED:
                kept += bench.kept()
                print(markdown(*kept), flush=True)
    where = f"Measured on an {card.replace(',', ', driver')}, with PyTorch {version('torch')}."
    rewrite(PAGE, BEGIN, f"{where}\n\n{markdown(*steps)}\n{markdown(*kept)}")


if __name__ == "__main__":
    main()
