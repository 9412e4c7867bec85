import json
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import warptape
from conftest import HERE, ROOT, python


@pytest.fixture(scope="module")
def tape(pipeline):
    return warptape.open(pipeline)


@pytest.fixture(scope="module")
def report(tape):
    return tape.check()


def test_the_model_can_be_walked(tape):
    assert [buffer.name for buffer in tape.buffers] == ["half", "moved", "copied", "spoiled", "result"]
    assert tape.buffers[0].site.file.endswith("pipeline.py")
    twice = next(kernel for kernel in tape.kernels if kernel.name == "twice")
    assert (twice.launches, [it.name for it in twice.buffers]) == (3, ["copied", "spoiled", "result"])
    assert warptape.Reference(twice.number, "twice") in tape.programs[0].kernels
    assert [event.launch for event in tape.events if event.launch] == list(range(1, 9))
    assert [(it.number, it.kernel, it.global_size) for it in tape.launches[:2]] == [
        (1, "count", (5,)),
        (2, "leak", (8,)),
    ]
    assert tape.info()["launches"] == 8
    assert pickle.loads(pickle.dumps(tape)).buffers == tape.buffers


def test_memory_comes_as_typed_arrays(tape):
    launch = tape.launch(5)
    assert list(launch.before) == ["in", "out"]
    assert (launch.before["in"].dtype, launch.after["out"].dtype) == (np.int32, np.float32)
    for key in ("out", "result", 5):
        assert launch.after[key].tolist() == [0, 2, 4, 6, 8, 1, 1, 1]
    assert launch.before.argument(1)[1:].tolist() == [1] * 7
    with pytest.raises(KeyError, match=r"no buffer 'half'; it has \['in', 'out'\]"):
        launch.after["half"]


def test_a_check_is_the_commands(tape, report, tmp_path):
    found = [(it.kind, it.launch, it.count) for it in report.errors]
    assert found == [("out-of-bounds", 3, 2), ("uninitialized", 7, 3 + 8)]
    assert (report.ok, report.launches, report.printed) == (False, 8, "twice\n" * 3)
    python("-m", "warptape", "check", tape.path, "--report", tmp_path / "report.json", status=1)
    assert (tmp_path / "report.json").read_text() == report.json()
    assert json.loads(report.sarif())["version"] == "2.1.0"
    assert tape.check(checks="race").ok


def test_a_replay_names_what_an_edit_changes(tape):
    assert all(tape.replay())
    launch = tape.launch(5)
    verdict = launch.replay(source=launch.source.replace("2 * in", "3 * in"))
    assert not verdict
    assert verdict.differences == (warptape.Difference(5, "out", 4, 4, 4.0),)


@pytest.mark.parametrize("shards", [2, 8])
def test_threads_give_the_single_runs_report(tape, report, shards):
    with ThreadPoolExecutor(2) as executor:
        assert tape.check(executor=executor, shards=shards) == report


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHUFFLES", "1"))))
def test_shards_of_a_random_program_give_the_single_runs_report(tmp_path, seed):
    record = ["run", "--record", tmp_path / "a.tape", "--", sys.executable, HERE / "shuffle.py", seed]
    python("-m", "warptape", *record, status=1)
    tape = warptape.open(tmp_path / "a.tape")
    assert warptape.Report.merge(tape.check(shard=(k, 7)) for k in range(1, 8)) == tape.check()


def test_a_dask_cluster_gives_the_single_runs_report(tape, report):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        assert tape.check(executor=client.get_executor(), shards=4) == report


def test_the_command_merges_shards_and_only_all_of_one_check(tape, report, tmp_path):
    def command(*words, status):
        return python("-m", "warptape", *words, status=status, cwd=tmp_path).stderr

    command("check", tape.path, "--shard", "1/3", "--report", "1.json", status=1)
    command("check", tape.path, "--shard", "2/3", "--report", "2.json", status=1)
    # Launch 6 is spared: its one buffer is all written by then.
    assert "also ran 5 launches" in command(
        "check", tape.path, "--shard", "3/3", "--report", "3.json", status=1
    )
    command("merge", "3.json", "1.json", "2.json", "--report", "all.json", status=1)
    assert (tmp_path / "all.json").read_text() == report.json()

    (tmp_path / "seeded.json").write_text(tape.check(shard=(2, 3), seed=1).json())
    assert "shard 2/3 is missing" in command("merge", "1.json", "3.json", status=2)
    assert "shard 3/3 is missing" in command("merge", "1.json", "2.json", status=2)
    assert "1/3 again" in command("merge", "1.json", "1.json", "2.json", "3.json", status=2)
    assert "different seeds" in command("merge", "1.json", "seeded.json", "3.json", status=2)
    assert "all.json is no shard" in command("merge", "1.json", "all.json", status=2)
    assert "no shard 4 of 3" in command("check", tape.path, "--shard", "4/3", status=2)


def test_a_tape_that_ends_early_never_passes(tmp_path):
    record = [
        "record",
        "--max-size=4K",
        "-o",
        tmp_path / "a.tape",
        "--",
        sys.executable,
        HERE / "pipeline.py",
    ]
    python("-m", "warptape", *record, status=3)
    tape = warptape.open(tmp_path / "a.tape")
    assert "after the tape's end" in tape.replay()[-1].reason
    report = tape.check(checks="none")
    assert not report.ok and "size limit" in report.notices[0]


def test_bad_input_raises_what_is_at_fault(tape, tmp_path):
    (tmp_path / "cut.tape").write_bytes(tape.path.read_bytes()[:-9])
    with pytest.raises(warptape.FileError, match="cut.tape: the tape is cut short"):
        warptape.open(tmp_path / "cut.tape")
    with pytest.raises(warptape.UsageError, match="there is no launch 9"):
        tape.launch(9)
    with pytest.raises(warptape.UsageError, match='no check is called "races"'):
        tape.check(checks="races")
    with pytest.raises(warptape.FileError, match="it is the tape that is being read"):
        tape.launch(1).save(tape.path)


def test_notebooks_show_tables_in_which_text_stays_text(tape, report):
    assert ">spoiled</td>" in tape._repr_html_()
    assert ">float32</td>" in tape.launch(5)._repr_html_()
    assert repr(tape.launches).splitlines()[1].split() == ["1", "count", "(5,)", "(5,)"]
    assert "&lt;source&gt;:12" in report._repr_html_()
    assert "<source>" not in report.findings._repr_html_()


def test_a_checkpoint_opens_as_a_tape_does():
    launch = warptape.open(ROOT / "tests/checkpoints/blend.trace").launch(1)
    assert launch.after.argument(0).tolist() == [11.5, 22, 32.5, 43, -1]
    assert launch.run().after["Threads"].tolist() == [7]
    assert launch.replay()
