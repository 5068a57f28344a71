"""`pytest --ascend-compile`. The core's plugin activates the dialects, as it does for any `--ascend-` option."""

from collections.abc import Generator

import pytest

from ascendcore_npuir import switch

__tracebackhide__ = True


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascendcore")
    summary = "put each kernel through the vendor's compiler: a test fails if one of its kernels is refused"
    group.addoption("--ascend-compile", action="store_true", help=summary)
    for name, options in switch.OPTIONS.items():
        group.addoption(f"--ascend-{name}", **options)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.ascend_compile:
        from ascendcore import AscendcoreError, backend  # noqa: PLC0415 - every run of pytest imports this module
        from ascendcore_npuir import launches  # noqa: PLC0415

        try:
            launches.begin(backend.settings())
        except AscendcoreError as error:
            raise pytest.UsageError(f"ascendcore: {error}") from None
        early_config.pluginmanager.register(_Tests(), "ascendcore-compile")


class _Tests:
    @pytest.hookimpl(wrapper=True, trylast=True)  # inside pytest's capture of the test's output
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        from ascendcore_npuir import launches  # noqa: PLC0415

        with launches.in_background(reports_early=False):
            return (yield)
