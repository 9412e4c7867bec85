import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import warptape
from conftest import python
from warptape import helper

PROGRAM = """
import numpy as np, pyopencl as cl, pyopencl.array
from warptape import helper

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
values = np.arange(6, dtype=np.float32).reshape(2, 3) / 4
a, b = cl.array.to_device(queue, values), cl.array.to_device(queue, np.asfortranarray(values))
with helper.marker("look"):
    helper.print_matrix("psi", a)
    helper.print_matrix("row", a[1])
    helper.print_matrix("columns", b)
    helper.print_matrix("pair", helper.opencl(queue, a.data, np.complex64, 1, offset=8))
    helper.trace_info("done")
helper.label(b, "phi")
helper.checksum(a, 3.75)
"""
PRINTED = (
    "psi:\n0 0.25 0.5\n0.75 1 1.25\nrow:\n0.75 1 1.25\ncolumns:\n0 0.25 0.5\n0.75 1 1.25\n"
    "pair:\n0.5,0.75\n\nTrace: [done]\n"
)


def test_pyopencl_arrays_are_printed_and_named(tmp_path):
    assert python("-c", PROGRAM).stdout == PRINTED
    path = tmp_path / "a.tape"
    assert (
        python("-m", "warptape", "record", "-o", path, "--", sys.executable, "-c", PROGRAM).stdout == PRINTED
    )
    tape = warptape.open(path)
    assert [buffer.name for buffer in tape.buffers] == ["psi", "phi"]
    assert [it.text for it in tape.events if "marker" in it.kind] == ["[look]", "[Trace: [done]]", "[/look]"]


def test_checksums_raise_with_the_callers_place():
    waves = np.array([1 + 2j, 3 + 4j], ">c8")
    helper.checksum(waves, waves.sum())
    helper.checksum([2**63 - 1, 0], 2**63 - 1)
    helper.checksum(waves, 4, tolerance=6)
    for array, value in [(waves, 4 - 6j), ([1.0, np.nan], np.nan), ([2**63 - 1], 2**63 - 2)]:
        with pytest.raises(helper.ChecksumError, match=r"test_helper.py:\d+: checksum failed"):
            helper.checksum(array, value)
    with pytest.raises(warptape.UsageError, match="does not fit"):
        helper.print_matrix("waves", waves, (2, 2))
    with pytest.raises(warptape.UsageError, match="are not numbers"):
        helper.print_matrix("words", ["a"])


def test_eight_threads_print_whole_matrices(capsys):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: helper.print_matrix("m", np.full((40, 40), n)), range(64)))
    matrices = capsys.readouterr().out.split("m:\n")[1:]
    assert sorted(matrices) == sorted((" ".join([str(n)] * 40) + "\n") * 40 for n in range(64))
