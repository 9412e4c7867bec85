"""`pytest --warptape`: runs a suite's kernels on the emulator, and fails the test that caused a finding.

The emulator has to be in place when a process starts, so pytest starts itself again under `warptape run`. Each
process that runs tests then has a journal, to which its emulator and those of its children add what they find.
"""

import os
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path

import pytest

from . import _native


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warptape")
    group.addoption(
        "--warptape", action="store_true", help="run kernels on warptape's emulator, and check them"
    )
    group.addoption("--warptape-checks", metavar="LIST", default="default", help="as warptape's --checks")
    for name in ("suppress", "report"):
        words = f"as warptape's --{name}"
        group.addoption(f"--warptape-{name}", metavar="FILE", action="append", default=[], help=words)


# Before output is captured, and before a conftest.py can look for a device.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    options = early_config.known_args_namespace
    if options.warptape and _native.RELAY_VARIABLE not in os.environ:
        if list(early_config.invocation_params.args) != sys.argv[1:]:
            raise pytest.UsageError("a program that calls pytest.main() must itself be under `warptape run`")
        command = [sys.executable, "-m", "warptape", "run", f"--checks={options.warptape_checks}"]
        command += [f"--suppress={path}" for path in options.warptape_suppress]
        command += [f"--report={path}" for path in options.warptape_report]
        sys.stdout.flush()
        os.execv(sys.executable, [*command, "--", sys.executable, *sys.orig_argv[1:]])
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("warptape"):
        if _native.RELAY_VARIABLE not in os.environ:
            raise pytest.UsageError("--warptape came too late to take effect; give it on the command line")
        config.pluginmanager.register(_Journal(config.getoption("warptape_suppress")))


class _Journal:
    def __init__(self, suppressions: list[str]) -> None:
        self._rules = [Path(path).read_text("utf-8", "replace") for path in suppressions]
        descriptor, path = tempfile.mkstemp(dir=os.environ[_native.RELAY_VARIABLE], prefix="journal-")
        os.close(descriptor)
        self._path, self._offset = Path(path), 0
        os.environ[_native.JOURNAL_VARIABLE] = path

    def _news(self) -> str:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            data = file.read()
        whole = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole)
        return whole.decode(errors="replace")

    def _watch(self, item: pytest.Item, phase: str) -> Generator[None, None, None]:
        __tracebackhide__ = True
        # What came of importing the tests is no test's fault. The run's own report has it.
        self._news()
        try:
            yield
        except BaseException:
            self._judge(item, phase, may_fail=False)
            raise
        self._judge(item, phase, may_fail=True)

    def _judge(self, item: pytest.Item, phase: str, may_fail: bool) -> None:
        if lines := self._news():
            from ._results import Report

            report = Report(_native.read_journal(lines, self._rules))
            # The last line counts launches, which the journal does not.
            text = repr(report).rpartition("\n")[0].rstrip()
            if may_fail and not report.ok:
                pytest.fail(text, pytrace=False)
            item.add_report_section(phase, "warptape", text)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        yield from self._watch(item, "setup")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        yield from self._watch(item, "call")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        yield from self._watch(item, "teardown")
