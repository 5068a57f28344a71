"""`pytest --ascend-backend NAME`. Without one of its options, this plugin does nothing."""

from typing import Any

import pytest

from ascendcore.flags import FLAGS

_WARNINGS = "ascendcore_warnings"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascendcore", "Ascend kernels on the CPU")
    for key, options in FLAGS.items():
        group.addoption(f"--ascend-{key}", **options)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py, which may import `triton` or `torch_npu`."""
    options = vars(early_config.known_args_namespace)
    if not any(value for name, value in options.items() if name.startswith("ascend_")):  # a plugin's count too
        return
    flags = {key: options[f"ascend_{key}"] for key in FLAGS}
    from ascendcore import AscendcoreError, runtime, scripts  # noqa: PLC0415

    try:
        runtime.chosen_backend(scripts.take_over(flags))
    except AscendcoreError as error:
        raise pytest.UsageError(f"ascendcore: {error}") from None
    early_config.pluginmanager.register(_Summary(), "ascendcore-summary")


class _Summary:
    """Lists each warning once, however many tests and xdist workers met it."""

    def __init__(self) -> None:
        self._warnings: dict[str, str] = {}

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from ascendcore.backend.findings import warned  # noqa: PLC0415
        from ascendcore.diagnostics import Level  # noqa: PLC0415

        self._warnings |= {repr(key): diagnostic.render(Level.WARNING) for key, diagnostic in warned.items()}
        getattr(session.config, "workeroutput", {})[_WARNINGS] = self._warnings

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._warnings |= getattr(node, "workeroutput", {}).get(_WARNINGS, {})

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._warnings:
            terminalreporter.section("ascendcore warnings", yellow=True)
            terminalreporter.write_line("\n".join(sorted(self._warnings.values())))
