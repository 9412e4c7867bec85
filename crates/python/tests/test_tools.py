import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import warptape
from conftest import ROOT, python

SCALE = """kernel void k(global float *a, int n) {
    size_t i = get_global_id(0);
    if (i < n) a[i] *= 3;
}"""
SCALE_PTX = """.version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 a, .param .u32 n) {
    .reg .pred %p; .reg .b32 %r<3>; .reg .f32 %f; .reg .b64 %rd;
    mov.u32 %r1, %tid.x;
    ld.param.u32 %r2, [n];
    ld.param.u64 %rd, [a];
    setp.lt.u32 %p, %r1, %r2;
    mad.wide.u32 %rd, %r1, 4, %rd;
    ld.global.f32 %f, [%rd];
    mul.f32 %f, %f, 0f40400000;
    @%p st.global.f32 [%rd], %f;
    ret;
}"""


def scale(language="opencl"):
    arguments = [np.arange(96, dtype=np.float32), 40]
    if language == "cuda":
        return warptape.Launch.ptx(SCALE_PTX, "k", arguments, 1, 96)
    return warptape.Launch.opencl(SCALE, "k", arguments, 96, 96)


def stores(kernel):
    return [it for it in kernel.accessors if it.accesses[0].kind == "store"]


def test_the_examples_in_python_and_c_agree(pipeline, tmp_path):
    (tmp_path / "warptape_tool.h").write_text(python("-m", "warptape", "tool-header").stdout)
    examples, library = ROOT / "examples" / "tools", tmp_path / "loads.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", tmp_path, "-o", library, examples / "loads.c"], check=True
    )
    results = warptape.open(pipeline).analyse(library)
    assert results["loads"]["totals"]["loads"] > 0
    assert python(examples / "loads.py", pipeline).stdout == f"{results}\n"


def test_callbacks_fire_in_order_with_their_own_data():
    story = []

    def narrator(kernel, on):
        story.append(f"build {kernel.name} {[it.opcode for it in kernel.blocks[0].instructions]}")
        on.kernel_complete(lambda counts, report: story.append("complete"))
        on.execution_end(lambda launch: story.append(f"execution end {launch.completed}"))
        on.kernel_end(
            lambda launch: story.append(f"kernel end {launch.read(launch.arguments[0].address, 1)}")
        )
        on.batches(stores(kernel), lambda batch: story.append(f"batch of {len(batch)}"))
        on.thread_end(lambda thread: story.append(f"thread end {thread.data}"))
        on.after(stores(kernel), lambda thread, it: story.append(thread.read(0, thread.addresses()[0], 1)))
        on.before(stores(kernel), lambda thread, it: story.append(thread.read(0, thread.addresses()[0], 1)))
        on.thread_begin(
            lambda thread: thread.data.update(id=thread.id, mask=thread.mask, at=thread.global_id(1))
        )
        on.kernel_begin(lambda launch: story.append(f"kernel begin {launch.value(0)}"))
        on.execution_begin(
            lambda launch: story.append(f"execution begin {launch.number} {launch.group_size}")
        )

    source = "kernel void k(global char *a) { *a = 'y'; }"
    warptape.Launch.opencl(source, "k", [np.frombuffer(b"x", np.int8)], 2, 2).analyse(narrator, checks="all")
    assert story == [
        "build k ['store', 'ret']",
        "execution begin 1 (2, 1, 1)",
        "kernel begin b'x'",
        b"x",
        b"y",
        "thread end {'id': 0, 'mask': 3, 'at': (1, 0, 0)}",
        "batch of 1",
        "kernel end b'y'",
        "execution end True",
        "complete",
    ]


@pytest.mark.parametrize("language", ["opencl", "cuda"])
def test_one_tool_sees_the_same_singly_and_in_batches(language):
    singly, batches, lanes = [], [], Counter()

    def stored(kernel, on):
        assert kernel.language == language
        on.before(
            stores(kernel),
            lambda thread, it: singly.extend(
                thread.operand(len(it.operands) - 1)[: thread.enabled.bit_count()]
            ),
        )
        on.batches(stores(kernel), batches.append, size=1)
        on.batches(
            kernel.instructions,
            lambda batch: lanes.update({batch.instruction: batch.active.sum()}),
            values=False,
        )
        on.count_instructions()

        def complete(counts, report):
            for it in kernel.instructions:
                assert counts.instruction(it).lanes == lanes[it]
                report.add(it, "lanes", lanes[it])

        on.kernel_complete(complete)

    results = scale(language).analyse(stored, "icount")
    assert singly == [3 * i for i in range(40)] == [x for it in batches for x in it.operand(-1)[it.enabled]]
    assert np.diff(np.concatenate([it.addresses()[it.enabled] for it in batches])).tolist() == [4] * 39
    assert [(it.order[0], it.threads[0], it.sizes()[0, 0]) for it in batches[:2]] == [(0, 0, 4), (1, 1, 4)]
    assert results["stored"]["totals"]["lanes"] == results["icount"]["totals"]["lanes"]
    assert "icount: `k`, 1 launch" in repr(results)


def test_a_tool_that_raises_is_named():
    def broken(kernel, on):
        on.after(stores(kernel), lambda thread, it: 1 / 0)

    with pytest.raises(
        warptape.ToolError, match=r"`broken` failed after `store` \(<source>:3\).*ZeroDivision"
    ) as caught:
        scale().analyse(broken)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(SystemExit):
        scale().analyse(lambda kernel, on: on.thread_end(lambda thread: sys.exit(3)))
    for tool, message in [
        ("icont", "there is no tool `icont`"),
        (7, "a tool is a function"),
        (ROOT / "no.so", "no.so"),
    ]:
        with pytest.raises(warptape.UsageError, match=message):
            scale().analyse(tool)


def test_what_is_kept_past_its_callback_is_an_error():
    kept = []

    def keeper(kernel, on):
        kept.extend([on, kernel])
        on.kernel_begin(kept.append)
        on.thread_begin(kept.append)

    scale().analyse(keeper)
    on, kernel, launch, thread, *_ = kept
    for use in [lambda: thread.mask, lambda: thread.data, lambda: launch.value(0), on.count_instructions]:
        with pytest.raises(warptape.UsageError, match="callback that has returned"):
            use()
    with pytest.raises(warptape.ToolError, match="is not one of this kernel's instructions"):
        scale().analyse(lambda _, on: on.before(kernel.instructions, print))


def test_what_cannot_be_emulated_gives_no_results():
    ptx = SCALE_PTX.replace("ret;", "tcgen05.wait::ld.sync.aligned;\nret;")
    with pytest.raises(warptape.UnsupportedError, match="tcgen05"):
        warptape.Launch.ptx(ptx, "k", [np.zeros(32, np.float32), 1], 1, 32).analyse("icount")
