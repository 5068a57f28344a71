"""`pytest --ascend-backend NAME`. Without one of its options, this plugin does nothing."""

import pytest

from ascendcore.flags import FLAGS, UPDATE_BASELINE


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascendcore", "Ascend kernels on the CPU")
    for key, options in FLAGS.items():
        group.addoption(f"--ascend-{key}", **options)
    group.addoption("--ascend-update-baseline", **UPDATE_BASELINE)
    group.addoption("--ascend-report", metavar="FILE", help="write all findings to FILE, a .json, a .sarif or an .html")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py, which may import `triton` or `torch_npu`."""
    options = vars(early_config.known_args_namespace).items()
    given = {name.removeprefix("ascend_"): value for name, value in options if name.startswith("ascend_") and value}
    if given:  # a plugin's options count too
        from ascendcore import pytest_session  # noqa: PLC0415 - every run of pytest imports this module

        pytest_session.begin(early_config, given)
