import pypto
import pytest

import ascendcore


@pytest.fixture(params=["numpy", "primitive", "check"])
def interpreter(request):
    """The backends that need no C++ compiler, and tile shapes for the kernels that set none."""
    tiles = pypto.options(vec_tile_shapes=[2, 2, 2, 2, 32], cube_tile_shapes=[[32, 32]] * 3)
    with ascendcore.use(request.param), tiles:
        yield
