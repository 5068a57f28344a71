import pytest

import ascendcore


@pytest.fixture(params=["numpy", "primitive", "check"])
def interpreter(request):
    """The backends that need no C++ compiler."""
    with ascendcore.use(request.param):
        yield
