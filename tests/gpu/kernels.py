"""Triton kernels at small sizes. `python3 kernels.py NAME` launches one, and holds it to PyTorch's result."""

import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


def noise(*shape, dtype=torch.float32):
    """Made on the host, so that the tape has no launch of PyTorch's own."""
    return torch.randn(shape).to(dtype).cuda()


def blank(*shape, dtype=torch.float32):
    return torch.zeros(shape, dtype=dtype).cuda()


@triton.jit
def softmax(out, x, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, weights / tl.sum(weights, axis=0), mask=column < columns)


def run_softmax():
    x, out = noise(8, 200), blank(8, 200)
    softmax[(8,)](out, x, 200, BLOCK=256)
    return out, x.cpu().softmax(1)


@triton.jit
def layer_norm(out, x, gain, bias, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    inside = column < columns
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=inside, other=0.0)
    centred = tl.where(inside, row - tl.sum(row, axis=0) / columns, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, axis=0) / columns + 1e-5)
    scaled = centred * scale * tl.load(gain + column, mask=inside)
    tl.store(out + at, scaled + tl.load(bias + column, mask=inside), mask=inside)


def run_layer_norm():
    x, gain, bias, out = noise(8, 200), noise(200), noise(200), blank(8, 200)
    layer_norm[(8,)](out, x, gain, bias, 200, BLOCK=256)
    return out, torch.nn.functional.layer_norm(x.cpu(), (200,), gain.cpu(), bias.cpu())


def run_large_layer_norm():
    """Its output starts as noise, as memory from a pool does."""
    x, gain, bias, out = noise(8192, 768), noise(768), noise(768), noise(8192, 768)
    layer_norm[(8192,)](out, x, gain, bias, 768, BLOCK=1024)
    return out, torch.nn.functional.layer_norm(x.cpu(), (768,), gain.cpu(), bias.cpu())


@triton.jit
def scan(out, x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.cumsum(tl.load(x + at), axis=0))


def run_scan():
    x, out = torch.randint(-99, 99, (2, 512), dtype=torch.int32).cuda(), blank(2, 512, dtype=torch.int32)
    scan[(2,)](out, x, BLOCK=512)
    return out, x.cpu().cumsum(1)


@triton.jit
def sort(out, x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.sort(tl.load(x + at)))


def run_sort():
    x, out = noise(2, 256), blank(2, 256)
    sort[(2,)](out, x, BLOCK=256)
    return out, x.cpu().sort(1).values


@triton.jit
def dropout(out, x, count, rate, seed, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    kept = tl.load(x + at, mask=at < count) / (1 - rate)
    tl.store(out + at, tl.where(tl.rand(seed, at) > rate, kept, 0.0), mask=at < count)


def run_dropout():
    x, out = noise(1000), blank(1000)
    dropout[(4,)](out, x, 1000, 0.25, 7, BLOCK=256)
    kept = out.cpu() != 0
    assert 700 < kept.sum() < 800
    return out, kept * x.cpu() / 0.75


@triton.jit
def matmul(c, a, b, N, K, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows[:, None] * K + inner[None, :])
        right = tl.load(b + inner[:, None] * N + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(c.dtype.element_ty))


def multiply(instruction, tile, dtype, result):
    a, b, c = noise(64, 128, dtype=dtype), noise(128, 64, dtype=dtype), blank(64, 64, dtype=result)
    compiled = matmul[(64 // tile, 64 // tile)](c, a, b, 64, 128, TILE=tile, DEPTH=32, num_stages=3)
    assert instruction in compiled.asm["ptx"]
    return c, a.cpu().float() @ b.cpu().float()


def run_matmul_mma():
    # A warp group's instruction needs 64 rows.
    return multiply("mma.sync", 32, torch.float16, torch.float16)


def run_matmul_wgmma():
    return multiply("wgmma.mma_async", 64, torch.float16, torch.float16)


def run_matmul_bf16():
    return multiply("wgmma.mma_async", 64, torch.bfloat16, torch.bfloat16)


def run_matmul_tf32():
    return multiply("tf32", 64, torch.float32, torch.float32)


def run_matmul_fp8():
    return multiply("e4m3", 64, torch.float8_e4m3fn, torch.float32)


@triton.jit
def matmul_tma(c, a, b, K, TILE: tl.constexpr, DEPTH: tl.constexpr):
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, DEPTH):
        total = tl.dot(a.load([row, start]), b.load([start, column]), total)
    c.store([row, column], total.to(tl.float16))


def run_matmul_tma():
    half = torch.float16
    a, b, c = noise(72, 128, dtype=half), noise(128, 64, dtype=half), blank(72, 64, dtype=half)
    tiled = [TensorDescriptor.from_tensor(*it) for it in [(c, [64, 64]), (a, [64, 32]), (b, [32, 64])]]
    assert "cp.async.bulk.tensor" in matmul_tma[(2, 1)](*tiled, 128, TILE=64, DEPTH=32).asm["ptx"]
    return c, a.cpu().float() @ b.cpu().float()


@triton.jit
def attention(out, q, k, v, scale, TILE: tl.constexpr, WIDTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    features = tl.arange(0, WIDTH)
    queries = tl.load(q + rows[:, None] * WIDTH + features[None, :])
    peak = tl.full((TILE,), -float("inf"), tl.float32)
    mass = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        seen = start + tl.arange(0, TILE)
        keys = tl.load(k + seen[None, :] * WIDTH + features[:, None])
        scores = tl.where(rows[:, None] >= seen[None, :], tl.dot(queries, keys) * scale, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp(scores - higher[:, None])
        fade = tl.exp(peak - higher)
        values = tl.load(v + seen[:, None] * WIDTH + features[None, :])
        total = tl.dot(weights.to(tl.float16), values, total * fade[:, None])
        mass = mass * fade + tl.sum(weights, axis=1)
        peak = higher
    tl.store(out + rows[:, None] * WIDTH + features[None, :], (total / mass[:, None]).to(tl.float16))


def run_attention():
    q, k, v = (noise(192, 32, dtype=torch.float16) for _ in range(3))
    out = blank(192, 32, dtype=torch.float16)
    attention[(3,)](out, q, k, v, 32**-0.5, TILE=64, WIDTH=32)
    on_host = (it.cpu().float()[None] for it in (q, k, v))
    return out, torch.nn.functional.scaled_dot_product_attention(*on_host, is_causal=True)[0]


@triton.jit
def double(out, x, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    twice = 2 * tl.load(x + at, mask=at < count, other=1.0)
    tl.store(out + at, twice)  # The mask is missing.


def run_overrun():
    x, out, neighbour = noise(600), blank(600), blank(600)
    double[(1,)](out, x, 600, BLOCK=1024)
    assert neighbour.cpu().any()
    return out, 2 * x.cpu()


@triton.jit
def add_up(total, x, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * BLOCK + column)
    so_far = tl.load(total + column)
    tl.store(total + column, so_far + row)  # Every program does this, and it is not atomic.


def run_race():
    x, total = noise(8, 128), blank(128)
    add_up[(8,)](total, x, BLOCK=128)
    return total, total.cpu()


@triton.jit
def gather(out, x, places, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + tl.load(places + at)))  # One place is far outside.


def run_fault():
    x, out, places = noise(128), blank(128), torch.arange(128)
    places[77] = 1 << 36
    gather[(1,)](out, x, places.cuda(), BLOCK=128)
    return out, x


if __name__ == "__main__":
    torch.manual_seed(1)
    got, wanted = globals()[f"run_{sys.argv[1]}"]()
    torch.testing.assert_close(got.cpu().float(), wanted.float(), rtol=0.02, atol=0.1)
