"""`pytest --ascend-check`. The core's plugin does the rest, as it does for any `--ascend-` option."""

from collections.abc import Generator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    summary = "run kernels on the backend `check`, in place of any other: a test fails at its first error"
    parser.getgroup("ascendcore").addoption("--ascend-check", action="store_true", help=summary)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    options = early_config.known_args_namespace
    if options.ascend_check:
        options.ascend_backend = "check"
    return (yield)
