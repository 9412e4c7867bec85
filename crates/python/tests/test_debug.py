import numpy as np
import pytest
import warptape

SOURCE = """typedef struct { float2 at; int later; } Point;
kernel void k(global const float *in, global float *out) {
    int i = get_global_id(0);
    Point point;
    point.at = (float2)(in[i], i);
    out[i + 1] = point.at.x * 2;
}"""


@pytest.fixture
def debugger():
    arrays = [np.arange(8, dtype=np.float32) / 2, np.zeros(8, np.float32)]
    return warptape.Launch.opencl(SOURCE, "k", arrays, 8, 4).debug()


def test_values_are_pythons(debugger):
    assert "Breakpoint 1, work-item 5" in debugger.execute("break 6 if i == 5\nrun")
    assert (debugger.launch, debugger.thread) == (1, (5,))
    assert debugger["point"] == {"at": [2.5, 5.0], "later": None}
    assert debugger["out[3]@3"] == [2.0, 3.0, 0.0]
    assert debugger["-1ul"] == 2**64 - 1
    assert debugger.lanes("i * i") == {(4,): 16, (5,): 25, (6,): 36, (7,): 49}
    debugger.execute("reverse-step")
    assert debugger["point.at.x"] is None
    assert [(it.function, it.line) for it in debugger.backtrace()] == [("k", 5)]


def test_findings_and_origins_move_it(debugger):
    debugger.execute("goto finding 1")
    assert debugger.thread == (7,)
    first, *_, last = debugger.origin("out[2]")
    assert (first.thread, first.frame.line, debugger.thread) == ((1,), 6, (1,))
    assert last.text.startswith("in[1] = 0.5 was uploaded")
    with pytest.raises(warptape.UsageError, match="there is no work-item 8"):
        debugger.execute("thread 8")
    assert "work-item 1 of group 0" in repr(debugger)
