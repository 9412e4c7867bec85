import inspect
import runpy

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


@triton.jit
def attend(q, k, v, out, length, D: tl.constexpr):
    rows, depth = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, D)
    queries = tl.load(q + rows[:, None] * D + depth)
    most, weight, total = (
        tl.full((64,), -1e30, tl.float32),
        tl.zeros((64,), tl.float32),
        tl.zeros((64, D), tl.float32),
    )
    for start in range(0, length, 32):
        at = (start + tl.arange(0, 32))[:, None] * D + depth
        scores = tl.dot(queries, tl.trans(tl.load(k + at)))
        now = tl.maximum(most, tl.max(scores, 1))
        shares, fade = tl.exp(scores - now[:, None]), tl.exp(most - now)
        total = tl.dot(shares.to(tl.float16), tl.load(v + at), total * fade[:, None])
        most, weight = now, weight * fade + tl.sum(shares, 1)
    tl.store(out + rows[:, None] * D + depth, total / weight[:, None])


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


def test_a_copy_of_a_kernel_has_its_own_lines(tmp_path):
    for name in "first", "second":
        path = tmp_path / f"{name}.py"
        path.write_text("import triton, triton.language as tl\n" + inspect.getsource(add.fn))
        copy = runpy.run_path(str(path))["add"]
        errors = (
            Launch.triton(copy, [X, X, X.copy(), 100, 1, 0.5], 2, BLOCK=64, MASKED=False).run().report.errors
        )
        assert [it.location.file for it in errors] == [str(path)]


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


def test_a_program_may_be_a_cluster():
    a, b = (
        np.random.default_rng(1).integers(-9, 9, shape).astype(np.float16) for shape in [(256, 80), (80, 128)]
    )
    args = [a, b, Uninitialized((256, 128), np.float32), 128, 80]
    launch = Launch.triton(matmul, args, (2, 1), BLOCK=128, num_ctas=2)
    assert "%cluster_ctarank" in launch.source and "wgmma" in launch.source
    run = launch.run()
    assert run.report.ok, run.report
    assert (run.after["c"] == a.astype(np.float32) @ b.astype(np.float32)).all()


@pytest.mark.parametrize("capability", [80, 90])
def test_attention_is_numpys(capability):
    q, k, v = np.random.default_rng(2).normal(0, 0.5, (3, 128, 32)).astype(np.float16)
    args = [q, k, v, Uninitialized((128, 32), np.float32), 128, 32]
    run = Launch.triton(attend, args, 2, capability=capability).run()
    shares = np.exp(q.astype(float) @ k.T)
    assert run.report.ok, run.report
    assert np.allclose(run.after["out"], shares @ v / shares.sum(1, keepdims=True), atol=1e-3)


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
