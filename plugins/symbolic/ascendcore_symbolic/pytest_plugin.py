"""`pytest --ascend-prove`. The core's plugin turns each option into the config key of its name."""

import pytest

from ascendcore_symbolic import switch


def pytest_addoption(parser: pytest.Parser) -> None:
    summary = "prove each launch before it runs: a test fails at its first refutation"
    group = parser.getgroup("ascendcore")
    group.addoption("--ascend-prove", action="store_true", help=summary)
    group.addoption("--ascend-prove-any-data", action="store_true", help=switch.ANY_DATA_HELP)
