"""A session of pytest in which kernels run on the CPU."""

from __future__ import annotations  # `pytest.TerminalReporter` came with pytest 8.4

import contextlib
import itertools
import os
import pathlib
from collections.abc import Generator, Iterator, Mapping

import pytest

from ascendcore import pytest_relay, runtime, scripts
from ascendcore.backend import journal, known
from ascendcore.backend.findings import outcome_of, record, write_report
from ascendcore.config import Settings
from ascendcore.diagnostics import AscendcoreError, Finding, KernelError, Level, Refusal
from ascendcore.discovery.plugin_set import plugin_set
from ascendcore.flags import FLAGS
from ascendcore.reports import files
from ascendcore.reports.formats import counted
from ascendcore.scripts.interrupts import keeping_interrupts
from ascendcore.scripts.reports import final_outcome, summary_lines
from ascendcore.scripts.running import at_the_users_line

_REPORT_FORMATS = {".json": "json", ".sarif": "sarif", ".html": "html"}
_RAN_TO_THE_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
_NO_KERNEL = (
    "NO KERNEL RAN, so these tests say nothing about the kernels.\n"
    "Were they all skipped, or did the project fall back to other code when an import or a test for the device failed?"
)


def begin(config: pytest.Config, options: Mapping[str, object]) -> None:
    """`options` are those that were given, without their prefix. One that is named like a config key sets it."""
    keys = {key: value for key, value in options.items() if key in FLAGS or key in plugin_set().settings}
    with _as_usage_error():
        runtime.chosen_backend(settings := scripts.take_over(keys))
        config.pluginmanager.register(_Session(settings, options), "ascendcore-session")


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except AscendcoreError as error:
        raise pytest.UsageError(f"ascendcore: {error}") from None


def _report_path(name: object) -> pathlib.Path:
    path = pathlib.Path(str(name)).absolute()
    if path.suffix.lower() not in _REPORT_FORMATS:
        raise AscendcoreError(f"the name of a report must end in {' or '.join(_REPORT_FORMATS)}, unlike {name!r}")
    return path


class _Session:
    def __init__(self, settings: Settings, options: Mapping[str, object]) -> None:
        self._settings, self._updates = settings, "update_baseline" in options
        self._report = _report_path(options["report"]) if "report" in options else None
        switches = sorted(name for name, value in options.items() if value is True and name != "update_baseline")
        self._way = " ".join(["pytest", *(f"--ascend-{name.replace('_', '-')}" for name in switches)])
        self._run: journal.Journal | None = None
        self._comparison: known.Comparison | None = None
        self._baseline_lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.add_cleanup((stack := contextlib.ExitStack()).close)
        with _as_usage_error():
            if not hasattr(config, "workerinput"):
                self._begin_run(config, stack)
            elif journal.current() is None:  # a worker on this machine writes to the journal that it inherited
                self._begin_remote_worker(config, stack)

    def _begin_run(self, config: pytest.Config, stack: contextlib.ExitStack) -> None:
        if report := self._report:
            files.require_writable(report)
        self._comparison = known.Comparison.begin(self._settings, updates=self._updates)
        self._run = stack.enter_context(self._journal(report=report and str(report)))
        write_report(self._run)  # or an earlier run's report could pass for this one's
        config.pluginmanager.register(pytest_relay.Receiver(self._settings))

    def _begin_remote_worker(self, config: pytest.Config, stack: contextlib.ExitStack) -> None:
        config.pluginmanager.register(pytest_relay.Sender(stack.enter_context(self._journal())))

    def _journal(self, **fields: object) -> contextlib.AbstractContextManager[journal.Journal]:
        if self._report:
            fields["format"] = _REPORT_FORMATS[self._report.suffix.lower()]
        return journal.keeping(collects=False, updates_baseline=self._updates, **fields)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with known.occasion(self._settings, self._way, str(item.path), "".join(item.nodeid.partition("::")[1:])):
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside pytest's own hook for dropped exceptions
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        with keeping_interrupts():
            return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            known.note_completed()

    def pytest_exception_interact(self, call: pytest.CallInfo[object]) -> None:
        """An error that a test expects, and catches, is no finding."""
        error = call.excinfo.value if call.excinfo else None
        while error is not None and not isinstance(error, KernelError | Refusal):
            error = error.__cause__
        if error is not None:
            located = at_the_users_line(error) if isinstance(error, Refusal) else error
            record(Finding(located.diagnostic, Level.ERROR))

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if run := self._own_run():
            if run.report:
                write_report(run, final_outcome(run, int(exitstatus), is_complete=exitstatus in _RAN_TO_THE_END))
            if self._comparison:
                self._baseline_lines = self._comparison.end(run, runtime.launches_in(run))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
        if (run := self._own_run()) is None:
            return
        if warnings := [each for each in outcome_of(run).new if each.level is Level.WARNING]:
            terminalreporter.section("ascendcore warnings", yellow=True)
            terminalreporter.write_line("\n".join(sorted(each.diagnostic.render(each.level) for each in warnings)))
        if launches := runtime.launches_in(run):
            terminalreporter.section("ascendcore kernels")
            terminalreporter.write_line("\n".join(_kernel_lines(launches, pathlib.Path(run.root))))
        elif not config.option.collectonly:
            terminalreporter.section("ascendcore kernels", sep="!", red=True, bold=True)
            terminalreporter.write_line(_NO_KERNEL, red=True, bold=True)
        for line in (*self._baseline_lines, *summary_lines(run)):
            terminalreporter.write_line(line)

    def _own_run(self) -> journal.Journal | None:
        """None in a worker, and in a fork."""
        return self._run if self._run and self._run.owner == os.getpid() else None


def _kernel_lines(launches: Mapping[tuple[str, str], int], root: pathlib.Path) -> Iterator[str]:
    for file, kernels in itertools.groupby(sorted(launches), key=lambda kernel: kernel[0]):
        shown = path.relative_to(root) if (path := pathlib.Path(file)).is_relative_to(root) else path
        yield f"{shown}: {', '.join(f'{name} ({launches[file, name]})' for _, name in kernels)}"
    total = counted(sum(launches.values()), "launch", "launches")
    yield f"ascendcore: {counted(len(launches), 'kernel')} ran, in {total}"
