import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import of_kind, small_values
from ascendcore.ir import Kind, dtypes


def dot() -> Cases:
    for dtype in (dtypes.int8, *of_kind(Kind.FLOAT)):
        a, b = small_values(dtype, (5, 70)), small_values(dtype, (70, 19), seed=1)
        wide = np.int32 if dtype.is_int else np.float64 if dtype is dtypes.float64 else np.float32
        yield Case(str(dtype), ops.dot, [a, b], a.astype(wide) @ b.astype(wide), ulps=0)
    for *batch, rows, depth, columns in ((1, 1, 1), (16, 16, 32), (2, 3, 4, 5)):
        shapes = ((*batch, rows, depth), (*batch, depth, columns), (*batch, rows, columns))
        a, b, acc = (small_values(dtypes.float32, shape, seed) for seed, shape in enumerate(shapes))
        yield Case(f"{a.shape} by {b.shape} onto a tile", ops.dot, [a, b, acc], acc + a @ b, ulps=0)
    a, b = np.array([[np.inf, 1], [2, 3]], np.float32), np.array([[0, 1], [1, 1]], np.float32)
    yield Case("infinity times zero", ops.dot, [a, b], np.array([[np.nan, np.inf], [3, 5]], np.float32))
    a = np.full((2, 8), -128, np.int8)
    yield Case("int8 does not wrap", ops.dot, [a, a.T], np.full((2, 2), 8 * 128**2, np.int32))
