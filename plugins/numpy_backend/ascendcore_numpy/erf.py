"""The error function, which NumPy lacks: a Taylor series about the nearest of a table of points."""

import functools
import math

import numpy as np

from ascendcore_numpy.batch import Array

_POINTS_PER_UNIT = 256
_SATURATED = 6.0  # erf is 1 from here on, even in float64
_TERMS = {4: 4, 8: 7}  # by the bytes of the type


@functools.cache
def _coefficients() -> list[Array]:
    x = np.arange(_SATURATED * _POINTS_PER_UNIT + 1) / _POINTS_PER_UNIT
    series = [np.array([math.erf(point) for point in x]), 2 / math.sqrt(math.pi) * np.exp(-x * x)]
    for n in range(max(_TERMS.values()) - 2):  # from erf'' = -2 x erf'
        series.append(-2 * (x * (n + 1) * series[n + 1] + n * series[n]) / ((n + 1) * (n + 2)))
    return series


def erf(x: Array) -> Array:
    size = np.minimum(np.abs(x), _SATURATED, dtype=np.float64)
    point = np.rint(np.fmin(size, _SATURATED) * _POINTS_PER_UNIT).astype(np.intp)
    distance = size - point / _POINTS_PER_UNIT
    *lower, highest = _coefficients()[: _TERMS[x.itemsize]]
    total = highest[point]
    for coefficient in reversed(lower):
        total = total * distance + coefficient[point]
    result: Array = np.copysign(total, x).astype(x.dtype)
    return result
