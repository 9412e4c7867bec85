"""Small programs of each framework. `python3 frameworks.py NAME` prints a sum."""

import sys


def run_cublas():
    import torch

    torch.manual_seed(1)
    a, b = (torch.randn(256, 256).cuda() for _ in range(2))
    return (a @ b + (a.half() @ b.half()).relu()).sum().item()


def run_streams():
    """Python threads with streams of their own share a tensor, and each runs autograd."""
    from concurrent.futures import ThreadPoolExecutor

    import torch

    shared = torch.arange(4096.0).pin_memory().to("cuda", non_blocking=True)
    torch.cuda.synchronize()

    def work(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = (shared * factor).requires_grad_()
            x.sin().sum().backward()
            return x.grad.sum().item()

    with ThreadPoolExecutor(3) as pool:
        return sum(pool.map(work, range(6)))


def run_graph():
    import torch

    x, graph = torch.zeros(99, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += torch.ones_like(x)
    graph.replay()
    return x.sum().item()


def run_cupy():
    import cupy

    shift = cupy.RawKernel('extern "C" __global__ void shift(float *x) { x[threadIdx.x] += 1; }', "shift")
    x = cupy.arange(256, dtype="f")
    shift((1,), (256,), (x,))
    return (x * x).sum().item()


def run_jax():
    import jax

    x = jax.numpy.arange(256.0)
    return jax.jit(lambda x: jax.nn.softmax(x / 99).max())(x).item()


def run_profiled():
    import torch

    with torch.profiler.profile():
        return torch.ones(99, device="cuda").sum().item()


print(globals()[f"run_{sys.argv[1]}"]())
