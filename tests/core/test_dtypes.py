import ml_dtypes
import pytest

from ascendcore.ir import dtypes


@pytest.mark.parametrize("dtype", [each for each in dtypes.BY_NAME.values() if each.is_float], ids=str)
def test_float_formats_agree_with_the_libraries(dtype):
    info = ml_dtypes.finfo(dtype.numpy)
    assert (dtype.numpy.name, dtype.numpy.itemsize) == (dtype.name, dtype.size)
    assert dtype.float_format == (info.nmant, 1 - info.minexp, float(info.max))
