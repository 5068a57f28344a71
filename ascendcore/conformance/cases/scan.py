from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.reduce import compositions
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes


def scan() -> Cases:
    for fn, ufunc, types in (
        ("add", np.add, (dtypes.uint8, dtypes.int64, dtypes.float32)),
        ("mul", np.multiply, (dtypes.int8, dtypes.float64)),
        ("and", np.bitwise_and, (dtypes.bool_,)),
    ):
        for dtype in types:
            for axis in (0, 1):
                x = small_values(dtype, (5, 13))
                build = partial(ops.scan, fn, axis=axis)
                yield Case(f"{fn} {dtype} along {axis}", build, [x], ufunc.accumulate(x, axis, x.dtype), ulps=0)
    for name, row in (("rounds once", [2048, 1, 1, 1, 1]), ("with NaN", [1, np.inf, 2, -np.inf, 3])):
        expected = np.cumsum(row).astype(np.float16)
        yield Case(f"add float16 {name}", partial(ops.scan, "add", axis=0), [np.array(row, np.float16)], expected)


def scan_with() -> Cases:
    yield from compositions(ops.scan_with, lambda running, axis: np.moveaxis(running, 0, axis))
