import re

from conftest import python

CONFTEST = """
import numpy as np
import pyopencl as cl
import pytest

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Program(context, "kernel void k(global int *x, int by) { x[get_global_id(0) + by] = 1; }").build().k

@pytest.fixture
def launch():
    def launch(by):
        x = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
        kernel(queue, (4,), None, x, np.int32(by))
        cl.enqueue_copy(queue, np.empty(4, np.int32), x)
    return launch
"""

TESTS = """
def test_good(launch): launch(0)
def test_bad(launch): launch(1)
def test_good_again(launch): launch(0)
def test_bad_again(launch): launch(1)
def test_bad_and_wrong(launch):
    launch(1)
    assert 1 == 2
"""


def test_the_test_that_caused_a_finding_fails(tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_k.py").write_text(TESTS)
    ran = python("-m", "pytest", "--warptape", "-v", status=1, cwd=tmp_path)
    assert re.findall(r"test_k.py::(\w+) (\w+) ", ran.stdout) == [
        ("test_good", "PASSED"),
        ("test_bad", "FAILED"),
        ("test_good_again", "PASSED"),
        ("test_bad_again", "FAILED"),
        ("test_bad_and_wrong", "FAILED"),
    ]
    assert ran.stdout.count("^ written by work-item 3") >= 3
    assert "Captured warptape call" in ran.stdout

    (tmp_path / "known").write_text("out-of-bounds\n")
    ran = python("-m", "pytest", "--warptape", "--warptape-suppress=known", "-k", "not wrong", cwd=tmp_path)
    assert "4 passed" in ran.stdout and "1 suppressed" in ran.stderr
