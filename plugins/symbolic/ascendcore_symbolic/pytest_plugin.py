"""`pytest --ascend-prove`. The core's plugin activates the dialects, as it does for any `--ascend-` option."""

from typing import Any

import pytest

from ascendcore_symbolic import switch

_TALLY = "ascendcore_tally"


def pytest_addoption(parser: pytest.Parser) -> None:
    summary = "prove each launch before it runs: a test fails at its first refutation"
    parser.getgroup("ascendcore").addoption("--ascend-prove", action="store_true", help=summary)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.ascend_prove:
        switch.turn_on()
        early_config.pluginmanager.register(_Summary(), "ascendcore-prove-summary")


class _Summary:
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        getattr(session.config, "workeroutput", {})[_TALLY] = dict(switch.tally)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        switch.tally.update(getattr(node, "workeroutput", {}).get(_TALLY, {}))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.write_line(f"ascendcore: {switch.summary(switch.tally)}")
