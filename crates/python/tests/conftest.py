import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[2]


def python(*words, status=0, cwd=None):
    """Runs this interpreter, and demands an exit status."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    command = [sys.executable, *map(str, words)]
    ran = subprocess.run(command, check=False, capture_output=True, text=True, cwd=cwd, env=environment)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """The path of a tape of `pipeline.py`."""
    path = tmp_path_factory.mktemp("tapes") / "pipeline.tape"
    python("-m", "warptape", "run", "--record", path, "--", sys.executable, HERE / "pipeline.py", status=1)
    return path
