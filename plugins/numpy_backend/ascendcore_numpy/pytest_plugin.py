"""`pytest --ascend-check` and `--ascend-explain`. The core's plugin does the rest, as for any `--ascend-` option."""

import sys
from collections.abc import Generator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascendcore")
    summary = "run kernels on the backend `check`, in place of any other: a test fails at its first error"
    group.addoption("--ascend-check", action="store_true", help=summary)
    summary = "like --ascend-check, with advice on speed and each kernel's costs; an .html report implies it"
    group.addoption("--ascend-explain", action="store_true", help=summary)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    options = early_config.known_args_namespace
    if options.ascend_check:
        options.ascend_backend = "check"
    wants_page = (options.ascend_report or "").lower().endswith(".html")
    if options.ascend_explain or (wants_page and options.ascend_backend in (None, "check")):
        options.ascend_backend = "explain"
    return (yield)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed and (launches := sys.modules.get("ascendcore_numpy.explain.launches")):
        launches.keep_latest()
