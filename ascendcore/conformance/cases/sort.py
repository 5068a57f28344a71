import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import edge_values, small_values
from ascendcore.ir import dtypes


def sort() -> Cases:
    for dtype in (dtypes.int8, dtypes.uint64, dtypes.float16, dtypes.float32):
        x = edge_values(dtype)[::-1]
        yield Case(str(dtype), ops.sort, [x], np.sort(x), ulps=0)
    for shape in ((1,), (3, 16), (2, 2, 37)):
        x = small_values(dtypes.int32, shape)
        yield Case(f"shape {shape}", ops.sort, [x], np.sort(x))
