"""A session of pytest in which kernels run on the CPU."""

import contextlib
from collections.abc import Generator, Mapping

import pytest

from ascendcore import runtime, scripts
from ascendcore.backend import journal
from ascendcore.backend.findings import findings_in
from ascendcore.diagnostics import AscendcoreError
from ascendcore.discovery.plugin_set import plugin_set
from ascendcore.flags import FLAGS
from ascendcore.scripts.interrupts import keeping_interrupts
from ascendcore.scripts.reports import summary_lines


def begin(config: pytest.Config, options: Mapping[str, object]) -> None:
    """`options` are those that were given, without their prefix. One that is named like a config key sets it."""
    keys = {key: value for key, value in options.items() if key in FLAGS or key in plugin_set().settings}
    try:
        runtime.chosen_backend(scripts.take_over(keys))
    except AscendcoreError as error:
        raise pytest.UsageError(f"ascendcore: {error}") from None
    config.pluginmanager.register(_Session(), "ascendcore-session")


class _Session:
    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        """A worker of xdist writes to the journal that it inherited."""
        if not hasattr(config, "workerinput"):
            config.add_cleanup((stack := contextlib.ExitStack()).close)
            stack.enter_context(journal.keeping(collects=False))

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside pytest's own hook for dropped exceptions
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        with keeping_interrupts():
            return (yield)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (run := journal.current()) is None or run.is_in_worker:
            return
        if findings := findings_in(run):
            terminalreporter.section("ascendcore warnings", yellow=True)
            terminalreporter.write_line("\n".join(sorted(each.diagnostic.render(each.level) for each in findings)))
        for line in summary_lines(run):
            terminalreporter.write_line(line)
