"""The tests that need an NVIDIA GPU, nvcc and PyTorch. See docs/development.md."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WARPTAPE = Path(os.environ.get("WARPTAPE", ROOT / "target/release/warptape")).resolve()
TRITON = ["softmax", "layer_norm", "scan", "sort", "dropout", "attention"]
TRITON += [f"matmul_{kind}" for kind in ["mma", "wgmma", "bf16", "tf32", "fp8", "tma"]]
SMALL = ["--layers=1", "--width=64", "--words=96", "--batch=2", "--length=32", "--steps=1", "--compile"]

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")


def run(*command, status=0, **variables):
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, env=os.environ | variables, timeout=200, check=False
    )
    print("$", *words, f"-> {done.returncode}\n{done.stdout[-500:]}{done.stderr[-3000:]}")
    assert status is None or done.returncode == status
    return done


def warptape(*arguments, **options):
    return run(WARPTAPE, *arguments, **options)


def replayed(tape, *arguments, **options):
    return json.loads(warptape("replay", tape, "--json", *arguments, **options).stdout)["launches"]


def assert_exact_on_device(tape, *arguments):
    launches = replayed(tape, "--on", "device", "--rtol", "0", *arguments)
    assert launches and all(launch["exact"] for launch in launches)
    return launches


def errors(tape, *arguments, status):
    report = tape.with_suffix(".json")
    warptape("check", tape, "--report", report, *arguments, status=status)
    return [it for it in json.loads(report.read_text())["findings"] if it["severity"] != "note"]


def line_of(finding):
    return Path(finding["location"]["file"]).read_text().splitlines()[finding["location"]["line"] - 1]


@pytest.fixture
def record(tmp_path):
    """Records a command. The tapes are kept in the directory that TAPES names."""

    def record(name, *command, **options):
        tape = Path(os.environ.get("TAPES", tmp_path)) / f"{name}.tape"
        return tape, warptape("record", "-o", tape, "--", *command, **options)

    return record


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    program = tmp_path_factory.mktemp("scenes") / "scenes"
    run(
        "nvcc",
        "-g",
        "-lineinfo",
        "-arch=sm_80",
        "-Xcompiler",
        "-O0",
        "-o",
        program,
        HERE / "scenes.cu",
        "-lcuda",
    )
    return program


def test_a_compiled_training_step(record):
    command = [sys.executable, ROOT / "bench/transformer.py", *SMALL, "--deterministic"]
    settings = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8", "TORCHINDUCTOR_COMPILE_THREADS": "4"}
    plain = run(*command, **settings)
    tape, recorded = record("transformer", *command, **settings)
    assert json.loads(recorded.stdout)["losses"] == json.loads(plain.stdout)["losses"]
    assert_exact_on_device(tape)
    triton = [it for it in replayed(tape, status=None) if it["kernel"].startswith("triton_")]
    assert len(triton) > 10 and all(it["matches"] for it in triton)
    assert errors(tape, status=3) == []


@pytest.mark.parametrize("name", TRITON)
def test_a_triton_kernel(record, name):
    tape, _ = record(name, sys.executable, HERE / "kernels.py", name)
    assert_exact_on_device(tape)
    assert "kernels.py:" in warptape("flow", tape).stdout
    assert [launch["matches"] for launch in replayed(tape)] == [True]
    assert errors(tape, status=0) == []


@pytest.mark.parametrize(
    "name, kind, words", [("overrun", "out-of-bounds", "mask is missing"), ("race", "race", "so_far")]
)
def test_a_planted_bug(record, name, kind, words):
    command = [sys.executable, HERE / "kernels.py", name]
    tape, _ = record(name, *command)
    for tool in ["memcheck", "racecheck"] if shutil.which("compute-sanitizer") else []:
        run("compute-sanitizer", "--tool", tool, *command, status=None)
    found = errors(tape, status=1)
    assert found and all(it["kind"] == kind and words in line_of(it) for it in found)


@pytest.mark.parametrize("allocator", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_tensors_have_bounds_with_other_allocators(record, allocator):
    command = [sys.executable, HERE / "kernels.py", "softmax"]
    tape, _ = record(allocator.split(":")[0], *command, PYTORCH_CUDA_ALLOC_CONF=allocator)
    assert_exact_on_device(tape)
    sizes = [it["size"] for it in json.loads(warptape("info", tape, "buffers", "--json").stdout)]
    assert sizes.count(8 * 200 * 4) == 2


@pytest.mark.parametrize("name", ["cublas", "streams", "cupy", "jax"])
def test_a_framework(record, name):
    command = [sys.executable, HERE / "frameworks.py", name]
    plain = run(*command, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    tape, recorded = record(name, *command)
    assert recorded.stdout == plain.stdout
    assert_exact_on_device(tape)
    assert errors(tape, status=3) == []
    assert name != "cupy" or [it["matches"] for it in replayed(tape, status=3)][:3] == [True] * 3


@pytest.mark.parametrize("name", ["pointers", "allocators", "threads", "cooperative"])
def test_a_compiled_program(record, scenes, name):
    tape, _ = record(name, scenes, name)
    assert_exact_on_device(tape)
    assert all(launch["exact"] for launch in replayed(tape))
    assert errors(tape, status=0) == []


@pytest.mark.parametrize(
    "name, words", [("graph", "inside CUDA graphs"), ("waiting", "did not end"), ("textures", "texture")]
)
def test_what_is_not_recorded_is_named(record, scenes, name, words):
    assert words in record(name, scenes, name, status=3)[1].stderr


def test_pytorchs_graphs_run_and_are_named(record):
    tape, recorded = record("torch-graph", sys.executable, HERE / "frameworks.py", "graph", status=3)
    assert recorded.stdout == "99.0\n" and "inside CUDA graphs" in recorded.stderr
    assert_exact_on_device(tape)


def test_a_fault_is_explained(record, scenes):
    tape, recorded = record("fault", scenes, "fault", status=3)
    assert "faulted on the device with CUDA_ERROR" in recorded.stderr
    assert "faults on the GPU" in warptape("replay", tape, "--on", "device", status=1).stderr
    assert ["places[threadIdx.x]" in line_of(it) for it in errors(tape, status=1)] == [True]


def test_a_fault_in_triton_is_explained(record):
    tape, recorded = record("triton-fault", sys.executable, HERE / "kernels.py", "fault", status=None)
    assert recorded.returncode != 0 and "faulted on the device with CUDA_ERROR" in recorded.stderr
    assert ["far outside" in line_of(it) for it in errors(tape, status=1)] == [True]


def test_clusters_keep_their_size(record, tmp_path):
    run("nvcc", "-lineinfo", "-arch=sm_90", "-o", tmp_path / "sizes", HERE / "cluster_sizes.cu")
    tape, _ = record("cluster_sizes", tmp_path / "sizes")
    assert len(assert_exact_on_device(tape)) == 3
    assert all(launch["exact"] for launch in replayed(tape))


def test_clusters_share_memory_as_on_the_emulator(record, tmp_path):
    run("nvcc", "-g", "-lineinfo", "-arch=sm_90", "-o", tmp_path / "twins", HERE / "cluster_twins.cu")
    tape, _ = record("clusters", tmp_path / "twins")
    assert [launch["exact"] for launch in replayed(tape)] == [True] * 13


def test_an_extracted_launch_is_no_larger_than_its_tensors_and_10_mb(tmp_path):
    tape, alone = tmp_path / "all.tape", tmp_path / "alone.tape"
    warptape("record", "-o", tape, "--", sys.executable, HERE / "kernels.py", "large_layer_norm")
    warptape("extract", tape, "--launch", 1, "-o", alone)
    assert alone.stat().st_size <= 2 * 8193 * 768 * 4 + 10_000_000
    assert_exact_on_device(alone)
    assert errors(alone, status=0) == []
    assert replayed(alone, status=None)[0]["matches"] is not False
    warptape("extract", tape, "--launch", 1, "--all-results", "-o", alone)
    assert replayed(alone)[0]["matches"]


def test_calls_alone_are_those_of_a_whole_recording(tmp_path):
    command = [sys.executable, ROOT / "bench/transformer.py", *SMALL[:-2], "--steps=3"]
    listings = []
    for options in ["--calls-only"], []:
        warptape("record", "-o", tmp_path / "a.tape", *options, "--", *command)
        launches = json.loads(warptape("info", tmp_path / "a.tape", "launches", "--json").stdout)
        listings.append([(launch["kernel"], launch["where"]) for launch in launches])
    assert len(listings[0]) > 100 and listings[0] == listings[1]


def test_a_missing_cupti_is_named(record, scenes):
    _, recorded = record("no-cupti", scenes, "pointers", status=3, WARPTAPE_CUPTI="/no/libcupti.so")
    assert "names no CUPTI" in recorded.stderr


def test_edited_ptx_runs_on_the_device(record, scenes, tmp_path):
    tape, _ = record("edited", scenes, "pointers")
    source = tmp_path / "edited.ptx"
    warptape("extract", tape, "--launch", 1, "--format", "source", "-o", source)
    assert all(it["edited"] and it["seconds"] for it in assert_exact_on_device(tape, "--source", source))
    source.write_text(source.read_text().replace("add.s32", "sub.s32"))
    assert not replayed(tape, "--on", "device", "--source", source, status=1)[0]["matches"]
    source.write_text(source.read_text().replace("sub.s32", "nonsense"))
    assert "nonsense" in warptape("replay", tape, "--on", "device", "--source", source, status=2).stderr


def test_other_profilers(record, scenes):
    assert record("profiled", sys.executable, HERE / "frameworks.py", "profiled")[1].stdout == "99.0\n"
    if shutil.which("compute-sanitizer"):
        _, recorded = record("sanitized", "compute-sanitizer", scenes, "pointers", status=3)
        assert "another" in recorded.stderr


def test_nvidias_opencl(record, tmp_path):
    (tmp_path / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    program = os.environ.get("OPENCL_SCENES") or tmp_path / "scenes"
    if not Path(program).exists():
        run("cc", "-g", "-o", program, ROOT / "crates/cli/tests/cli/scenes.c", "-lOpenCL")
    for name in ["plain", "buffers"]:
        tape, _ = record(f"opencl-{name}", program, name, OCL_ICD_VENDORS=f"{tmp_path}/")
        launches = replayed(tape, "--on", "device", "--device", "NVIDIA", OCL_ICD_VENDORS=f"{tmp_path}/")
        assert launches and all(launch["exact"] for launch in launches)
