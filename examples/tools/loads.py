"""Counts the lanes that load from memory, by source line."""

import sys
from collections import Counter

import warptape
from warptape.tools import Callbacks, Counts, Instruction, Kernel, Report


def loads(kernel: Kernel, on: Callbacks) -> None:
    sums: Counter[Instruction] = Counter()

    def complete(counts: Counts, report: Report) -> None:
        for load, lanes in sums.items():
            report.add(load, "loads", lanes)

    chosen = [it for it in kernel.accessors if it.accesses[0].kind == "load"]
    on.before(chosen, lambda thread, load: sums.update({load: thread.enabled.bit_count()}))
    on.kernel_complete(complete)


print(warptape.open(sys.argv[1]).analyse(loads))
