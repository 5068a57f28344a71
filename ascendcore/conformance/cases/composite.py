import math
from fractions import Fraction

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import converted, edge_pairs, edge_values, rounded
from ascendcore.ir import dtypes

_FLOATS = (dtypes.float16, dtypes.float32, dtypes.float64)


def fma() -> Cases:
    for dtype in (dtypes.float16, dtypes.float32):
        a = rounded(np.linspace(1.01, 9.3, 16), dtype)
        lost = a.astype(np.float64) ** 2 - a * a  # what a rounded product would lose
        yield Case(str(dtype), ops.fma, [a, a, -(a * a)], rounded(lost, dtype))


def mul_high() -> Cases:
    for dtype in (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64):
        (a, b), size = edge_pairs(dtype), 1 << dtype.bits
        high = (x % size * (y % size) // size for x, y in zip(a.tolist(), b.tolist(), strict=True))
        yield Case(str(dtype), ops.mul_high, [a, b], converted(high, dtype))


def div_toward_zero() -> Cases:
    a, b = np.array([1, -1, 2, 6, 10], np.float32), np.array([3, 3, -7, 3, 0.3], np.float32)
    pairs = zip(a.tolist(), b.tolist(), (a / b).tolist(), strict=True)
    is_over = [abs(Fraction(nearest)) > abs(Fraction(x) / Fraction(y)) for x, y, nearest in pairs]
    yield Case("float32", ops.div_toward_zero, [a, b], np.where(is_over, np.nextafter(a / b, 0 * a), a / b))


def round_half_away() -> Cases:
    def nearest(x: float) -> float:
        return math.copysign(math.floor(abs(Fraction(x)) + Fraction(1, 2)), x) if math.isfinite(x) else x

    for dtype in _FLOATS:
        x = np.append(edge_values(dtype), np.nextafter(*converted((0.5, 0), dtype)))
        yield Case(str(dtype), ops.round_half_away, [x], converted(map(nearest, x.tolist()), dtype))


def nextafter() -> Cases:
    for dtype in _FLOATS:
        a, b = edge_pairs(dtype)
        yield Case(str(dtype), ops.nextafter, [a, b], np.where(a == b, b, np.nextafter(a, b)))


def logb() -> Cases:
    for dtype in _FLOATS:
        x = edge_values(dtype)
        expected = np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(np.abs(x)))
        yield Case(str(dtype), ops.logb, [x], expected.astype(x.dtype))


def ldexp() -> Cases:
    for dtype in _FLOATS:
        values, powers = edge_values(dtype), np.array([0, 1, -3, 30, -140, 2000, -2000, 2**31 - 1], np.int32)
        x, exponents = values.repeat(len(powers)), np.tile(powers, len(values))
        yield Case(str(dtype), ops.ldexp, [x, exponents], np.ldexp(x, exponents))
