import signal
import threading

import numpy as np
import pytest
import warptape
from conftest import ROOT
from warptape import Launch, Local, Uninitialized, UsageError

SCALE = """
kernel void scale(global const float *in, global float *out, float by, int count, local float *tile) {
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < count) out[i] = by * tile[get_local_size(0) - 1 - l];
}"""

SHIFT = """
.version 8.0
.target sm_75
.address_size 64
.global .u32 step = 10;
.visible .entry _Z5shiftPii(.param .u64 data, .param .u32 by) {
    .reg .u32 %r<5>;
    .reg .u64 %d<3>;
    ld.param.u64 %d0, [data];
    ld.param.u32 %r0, [by];
    mov.u32 %r1, %tid.x;
    ld.global.u32 %r2, [step];
    mad.lo.u32 %r3, %r1, %r2, 1;
    add.u32 %r4, %r1, %r0;
    mul.wide.u32 %d1, %r4, 4;
    add.u64 %d2, %d0, %d1;
    st.global.u32 [%d2], %r3;
    ret;
}"""

X = np.arange(8, dtype=np.float32).reshape(2, 4)


def scale(x=X, out=None, by=2, count=8, local_size=4):
    out = Uninitialized((2, 4), np.float32) if out is None else out
    return Launch.opencl(SCALE, "scale", [x, out, by, count, Local(16)], 8, local_size)


def test_opencl_runs_on_copies_of_arrays():
    run = scale().run()
    assert run.report.ok and not run.report.findings
    np.testing.assert_array_equal(run.after["out"], 2 * X[:, ::-1])
    np.testing.assert_array_equal(scale(X.astype(">f4")[:, ::-1]).run().after["out"], 2 * X)
    np.testing.assert_array_equal(scale(X, X).run().after["in"], 2 * X[:, ::-1])
    assert X.ravel().tolist() == list(range(8))


def test_findings_have_their_lines():
    [overrun] = scale(out=np.zeros(7, np.float32)).run().report.errors
    assert (overrun.kind, overrun.location.line, overrun.details["access"]["index"]) == (
        "out-of-bounds",
        6,
        7,
    )
    [unwritten] = scale(Uninitialized(8, np.float32)).run().report.errors
    assert unwritten.kind == "uninitialized"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X.astype(np.float64)}, "`in` points to float32, and its array is of float64"),
        ({"count": 1.5}, "the float 1.5 does not fit the parameter `int count`"),
        ({"count": 1 << 32}, "the integer 4294967296 does not fit"),
        ({"by": X}, "overlap|does not fit the parameter `float by`"),
        ({"out": X[1:]}, "arguments 0 and 1 overlap"),
        ({"local_size": 3}, "no multiple of the group size"),
        ({"local_size": -1}, "a local size cannot be -1"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        scale(**arguments)


def test_broken_source_is_refused_with_its_place():
    with pytest.raises(UsageError, match=r"<source>:1:\d+: error"):
        Launch.opencl("kernel void k() { nonsense; }", "k", [], 1)
    with pytest.raises(UsageError, match=r"the PTX is broken at 1:\d+"):
        Launch.ptx("nonsense", "k", [], 1, 1)
    with pytest.raises(UsageError, match=r'no kernel `k`; the source has \["scale"\]'):
        Launch.opencl(SCALE, "k", [], 1)


@pytest.mark.parametrize("format", ["tape", "ocelot"])
def test_ptx_runs_and_is_saved(tmp_path, format):
    good, bad = (Launch.ptx(SHIFT, "shift", [np.zeros(4, np.int32), by], 1, 4) for by in (0, 1))
    assert good.run().after.argument(0).tolist() == [1, 11, 21, 31]
    bad.save(tmp_path / "bad", format)
    [finding] = warptape.open(tmp_path / "bad").check().errors
    assert (finding.kind, finding.kernel, finding.location.line) == ("out-of-bounds", "shift", 17)
    assert "built, and not recorded" in good.replay().reason


def test_ptx_refuses_doubles_for_floats():
    floats = SHIFT.replace("shiftPii", "shiftPfi")
    with pytest.raises(UsageError, match="points to float32, and its array is of float64"):
        Launch.ptx(floats, "shift", [np.zeros(4), 0], 1, 4)


def test_ctrl_c_stops_an_endless_kernel():
    source = "kernel void k(global volatile uint *x) { for (;;) x[0]++; }"
    launch = Launch.opencl(source, "k", [np.zeros(1, np.uint32)], 1)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            launch.run()
    finally:
        signal.signal(signal.SIGINT, previous)


def test_the_manuals_first_example_runs():
    exec((ROOT / "docs/python.md").read_text().split("```python")[1].split("```")[0], {})  # noqa: S102
