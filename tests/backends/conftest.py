import pytest


@pytest.fixture(autouse=True)
def _with_windows(windows_at_any_size):
    pass
