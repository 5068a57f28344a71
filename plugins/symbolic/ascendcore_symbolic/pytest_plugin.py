"""`pytest --ascend-prove`. The core's plugin turns the option into the config key `prove`."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    summary = "prove each launch before it runs: a test fails at its first refutation"
    parser.getgroup("ascendcore").addoption("--ascend-prove", action="store_true", help=summary)
