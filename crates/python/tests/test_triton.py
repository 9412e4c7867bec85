import inspect

import numpy as np
import pytest
from warptape import Launch, Uninitialized, UsageError

triton = pytest.importorskip("triton", "3.6")
tl = triton.language


@triton.jit
def add(x, y, out, n, step, scale, BLOCK: tl.constexpr, MASKED: tl.constexpr = True):
    at = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * step
    total = tl.load(x + at, at < n) + scale * tl.load(y + at, at < n, 0)
    tl.store(out + at, total, at < n + (0 if MASKED else 1))


@triton.jit
def matmul(a, b, c, N, K, BLOCK: tl.constexpr):
    rows, columns = (
        tl.program_id(0) * BLOCK + tl.arange(0, BLOCK),
        tl.program_id(1) * BLOCK + tl.arange(0, BLOCK),
    )
    total = tl.zeros((BLOCK, BLOCK), tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, K, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] * K + inner, inner[None, :] < K, 0)
        right = tl.load(b + inner[:, None] * N + columns, inner[:, None] < K, 0)
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    tl.store(c + rows[:, None] * N + columns, total)


X = np.arange(100, dtype=np.float32)


def test_a_kernel_runs_on_arrays_and_its_results_have_their_names():
    args = [X, X, Uninitialized(100, np.float32), 100, 1, 0.5]
    run = Launch.triton(add, args, lambda meta: triton.cdiv(meta["n"], meta["BLOCK"]), BLOCK=64).run()
    assert run.report.ok, run.report
    assert (run.after["out"] == 1.5 * X).all()


def test_a_finding_is_at_the_python_line():
    errors = Launch.triton(add, [X, X, X.copy(), 100, 1, 0.5], 2, BLOCK=64, MASKED=False).run().report.errors
    lines, first = inspect.getsourcelines(add.fn)
    assert [(it.kind, it.location.file, it.location.line) for it in errors] == [
        ("out-of-bounds", __file__, first + len(lines) - 1)
    ]
    assert "out[100]" in errors[0].message


def test_a_kernel_may_be_compiled_already():
    types = ["*fp32", "*fp32", "*fp32", "i32", "i64", "fp32", "constexpr", "constexpr"]
    source = triton.compiler.ASTSource(
        add, dict(zip(add.arg_names, types, strict=True)), {"BLOCK": 128, "MASKED": True}
    )
    kernel = triton.compile(source, target=triton.backends.compiler.GPUTarget("cuda", 80, 32))
    args = [X, X, np.zeros_like(X), 100, 2, 2]
    assert (Launch.triton(kernel, args, 1).run().after["out"] == np.where(X % 2, 0, 3 * X)).all()
    with pytest.raises(UsageError, match="compiled for `BLOCK` = 128"):
        Launch.triton(kernel, args, 1, BLOCK=64)
    with pytest.raises(UsageError, match="its array is of int32"):
        Launch.triton(kernel, [X.astype(np.int32), *args[1:]], 1)


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize(
    ("dtype", "total"), [(np.float16, np.float32), (np.float32, np.float32), (np.int8, np.int32)]
)
def test_products_are_numpys(capability, dtype, total):
    a, b = (np.random.default_rng(1).integers(-9, 9, shape).astype(dtype) for shape in [(128, 80), (80, 64)])
    args = [a, b, Uninitialized((128, 64), total), 64, 80]
    launch = Launch.triton(matmul, args, (2, 1), BLOCK=64, capability=capability, num_stages=3)
    assert ("wgmma" if capability == 90 else "mma.sync") in launch.source
    run = launch.run()
    assert run.report.ok, run.report
    assert (run.after["c"] == a.astype(total) @ b.astype(total)).all()


@pytest.mark.parametrize(
    ("args", "named", "message"),
    [
        ([X[::2], X.copy(), X.copy(), 50, 1, 0.5], {}, "`x` is not contiguous"),
        ([X, X, X, 100, 1], {}, "missing a required argument: 'scale'"),
        ([X, X, X, 100, 1, 0.5], {"num_wraps": 2}, "`num_wraps` is neither"),
    ],
)
def test_slips_are_named(args, named, message):
    with pytest.raises(UsageError, match=message):
        Launch.triton(add, args, 1, BLOCK=64, **named)
