"""Images through PyOpenCL. `images.py sampling|transfers FILE` saves its results, or compares them with those saved."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

Order, Channel, Kind, Flags = cl.channel_order, cl.channel_type, cl.mem_object_type, cl.mem_flags
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
rng = np.random.default_rng(1)
results = {}

SOURCE = """
#define AT at[get_global_id(0)]
#define OUT out[get_global_id(0)]
kernel void sample(read_only image1d_t a, read_only image1d_array_t b, read_only image2d_t c,
                   read_only image2d_array_t d, read_only image3d_t e, sampler_t how,
                   global const float4 *at, global float16 *out, global float4 *deep) {
    OUT = (float16)(read_imagef(a, how, AT.x), read_imagef(b, how, AT.xw), read_imagef(c, how, AT.xy),
                    read_imagef(d, how, AT.xyww));
    deep[get_global_id(0)] = read_imagef(e, how, AT);
}
constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
kernel void convert(read_only image2d_t from, write_only image2d_t to, int real, global int4 *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int4 read = real ? as_int4(read_imagef(from, edge, at - 1)) : read_imagei(from, at);
    if (real) write_imagef(to, at, as_float4(read) * 2 - 0.2f);
    else write_imagei(to, at, read * 3);
    out[at.y * get_image_width(from) + at.x] = read;
}
"""
TYPES = {
    Channel.UNORM_INT8: np.uint8,
    Channel.UNORM_INT16: np.uint16,
    Channel.SNORM_INT8: np.int8,
    Channel.SNORM_INT16: np.int16,
    Channel.FLOAT: np.float32,
    Channel.SIGNED_INT8: np.int8,
    Channel.SIGNED_INT16: np.int16,
    Channel.SIGNED_INT32: np.int32,
}


def image(shape, order=Order.RGBA, channel=Channel.FLOAT, is_array=False):
    """A random one, and its pixels."""
    form = cl.ImageFormat(order, channel)
    size = (*shape[::-1], 4 if order == Order.BGRA else form.channel_count)
    dtype = TYPES[channel]
    pixels = (
        rng.random(size, dtype) if channel == Channel.FLOAT else rng.integers(0, 1 << 16, size).astype(dtype)
    )
    flags = Flags.READ_WRITE | Flags.COPY_HOST_PTR
    return cl.Image(context, flags, form, shape=shape, hostbuf=pixels, is_array=is_array), pixels


def read(memory, like, **where):
    copy = np.empty_like(like)
    cl.enqueue_copy(queue, copy, memory, **where)
    return copy


def buffer(array):
    return cl.Buffer(context, Flags.COPY_HOST_PTR, hostbuf=array)


def sampling():
    program = cl.Program(context, SOURCE).build()
    shapes = [((7,), False), ((7, 3), True), ((7, 5), False), ((7, 5, 3), True), ((7, 5, 4), False)]
    images = [image(shape, is_array=is_array)[0] for shape, is_array in shapes]
    modes = cl.addressing_mode
    addressing = [modes.CLAMP, modes.CLAMP_TO_EDGE, modes.REPEAT, modes.MIRRORED_REPEAT]
    filters = [cl.filter_mode.NEAREST, cl.filter_mode.LINEAR]
    for normalized, mode, how in itertools.product([True, False], addressing, filters):
        if not normalized and mode in addressing[2:]:
            continue
        at = rng.uniform(-0.6, 1.6, (64, 4)).astype(np.float32) * np.float32(
            [1 if normalized else 6] * 3 + [3]
        )
        outs = [np.zeros((64, width), np.float32) for width in (16, 4)]
        buffers = [buffer(array) for array in [at, *outs]]
        program.sample(queue, (64,), None, *images, cl.Sampler(context, normalized, mode, how), *buffers)
        results[f"{normalized} {mode} {how}"] = np.hstack(
            [read(*pair) for pair in zip(buffers[1:], outs, strict=True)]
        )
        if normalized:
            # PoCL scales the layer of a 2D array too, which the specification does not.
            results[f"{normalized} {mode} {how}"][:, 12:16] = 0
    formats = [(Order.RGBA, channel) for channel in TYPES] + [(Order.BGRA, Channel.UNORM_INT8)]
    for order, channel in [*formats, (Order.A, Channel.FLOAT)]:
        (source, pixels), (target, _) = (image((8, 4), order, channel) for _ in range(2))
        real, out = not Channel.SIGNED_INT8 <= channel <= Channel.SIGNED_INT32, np.zeros((32, 4), np.int32)
        program.convert(queue, (8, 4), None, source, target, np.int32(real), held := buffer(out))
        results[f"read {order} {channel}"] = read(held, out).view(np.float32 if real else np.int32)
        results[f"written {order} {channel}"] = read(target, pixels, origin=(0, 0), region=(8, 4))


def transfers():
    (a, pixels), (b, _) = (image((6, 5, 4), channel=Channel.UNORM_INT8) for _ in range(2))
    whole = {"origin": (0, 0, 0), "region": (6, 5, 4)}
    cl.enqueue_copy(queue, b, a, src_origin=(1, 2, 0), dest_origin=(2, 0, 1), region=(3, 2, 2))
    cl.enqueue_fill_image(queue, b, np.float32([0.2, 2, -1, 0.6]), (0, 3, 2), (2, 2, 1))
    cl.enqueue_copy(queue, packed := buffer(pixels), b, offset=8, origin=(1, 1, 1), region=(4, 2, 3))
    cl.enqueue_copy(queue, a, packed, offset=4, origin=(0, 0, 2), region=(5, 5, 1))
    cl.enqueue_copy(queue, a, pixels, origin=(3, 3, 0), region=(2, 2, 2), pitches=(24, 120))
    flags = cl.map_flags.READ | cl.map_flags.WRITE
    mapped, _, row, layer = cl.enqueue_map_image(queue, b, flags, (1, 1, 1), (2, 2, 2), (200,), np.uint8)
    mapped[layer + row + 4] = 77
    mapped.base.release(queue)
    results.update(a=read(a, pixels, **whole), b=read(b, pixels, **whole), packed=read(packed, pixels))
    results["shape"] = np.array(
        [a.width, a.height, a.depth, a.element_size, row, layer, a.type == Kind.IMAGE3D]
    )


def fault(source):
    """Runs the kernel `k` on a full image and a fresh one."""
    fresh = cl.Image(context, Flags.READ_WRITE, cl.ImageFormat(Order.R, Channel.FLOAT), shape=(8, 4))
    program = cl.Program(context, source).build("-cl-std=CL3.0")
    program.k(queue, (8, 4), (8, 4), image((8, 4))[0], fresh)
    queue.finish()


if sys.argv[1] == "fault":
    fault(sys.argv[2])
else:
    globals()[sys.argv[1]]()
    if Path(sys.argv[2]).exists():
        for name, wanted in np.load(sys.argv[2]).items():
            slack = 2e-6 if wanted.dtype.kind == "f" else 0
            np.testing.assert_allclose(results.pop(name), wanted, rtol=0, atol=slack, err_msg=name)
        assert not results
    else:
        np.savez(sys.argv[2], **results)
