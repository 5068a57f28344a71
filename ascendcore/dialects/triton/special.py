"""libdevice's special functions, computed from the elementary ones."""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np

from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import cast
from ascendcore.dialects.triton.creation import zeros_like
from ascendcore.dialects.triton.elementwise import where
from ascendcore.dialects.triton.libdevice import copysign, floats, isinf, log1p, rint
from ascendcore.dialects.triton.math import abs, erf, exp, fdiv, log, sin, sqrt
from ascendcore.dialects.triton.tensor import tensor

__all__ = ["cyl_bessel_i0", "erfinv", "gamma", "lgamma", "tgamma"]

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_STIRLING_SHIFT = 10
_NEGLIGIBLE = 1e-9  # as a term of a series, in float32 or narrower


def _in_float64(function: Callable[[tensor], tensor]) -> Callable[[object], tensor]:
    return functools.wraps(function)(lambda x: cast(function(cast(floats(x), types.float64)), floats(x).dtype))


def _polynomial(x: tensor, coefficients: Iterable[float]) -> tensor:
    """Coefficients go from the constant one up."""
    *lower, next_highest, highest = coefficients
    return functools.reduce(lambda total, each: total * x + each, reversed(lower), x * highest + next_highest)


def _log_gamma_of_positive(x: tensor) -> tensor:
    """Stirling's series, after moving a small `x` up to where it converges."""
    is_small = x < _STIRLING_SHIFT
    z = where(is_small, x + _STIRLING_SHIFT, x)
    factors = functools.reduce(lambda product, k: product * (x + k), range(1, _STIRLING_SHIFT), x)
    series = (z - 0.5) * log(z) - z + math.log(math.tau) / 2 + _polynomial(1 / (z * z), _STIRLING) / z
    return where((x == 1) | (x == 2), 0.0, series - log(where(is_small, factors, 1.0)))


def _sin_pi(x: tensor) -> tensor:
    whole = rint(x)
    return sin((x - whole) * math.pi) * (1 - 2 * abs(whole % 2))


def _log_gamma(x: tensor) -> tensor:
    direct = _log_gamma_of_positive(where(x > 0, x, 1 - x))
    return where(isinf(x), math.inf, where(x > 0, direct, log(math.pi / abs(_sin_pi(x))) - direct))


lgamma = _in_float64(_log_gamma)


@_in_float64
def gamma(x: tensor) -> tensor:
    signed = copysign(exp(_log_gamma(x)), where(x < 0, _sin_pi(x), x))
    return where((x < 0) & (x == rint(x)), math.nan, signed)


tgamma = gamma


@_in_float64
def erfinv(y: tensor) -> tensor:
    """Winitzki's estimate, which has three digits, then two steps of Halley's method."""
    a, logarithm = 0.147, log1p(-y * y)
    middle = 2 / (math.pi * a) + logarithm / 2
    x = copysign(sqrt(sqrt(middle * middle - logarithm / a) - middle), y)
    for _ in range(2):
        step = (erf(x) - y) * exp(x * x) * (math.sqrt(math.pi) / 2)
        x = x - step / (1 + x * step)
    return where(abs(y) == 1, y * math.inf, x)


def _chebyshev(function: Callable[[float], float], terms: int, y: tensor) -> tensor:
    """The series of `function` on [-2, 2] at `y`, by Clenshaw's recurrence in the type of `y`."""
    nodes = np.polynomial.chebyshev.chebpts1(terms)
    first, *rest = np.polynomial.chebyshev.chebfit(nodes, [function(2 * node) for node in nodes], terms - 1).tolist()
    while math.fabs(rest[-1]) < _NEGLIGIBLE and not y.dtype.is_fp64():
        rest.pop()
    latest = previous = earlier = zeros_like(y)
    for coefficient in (*reversed(rest), 2 * first):
        latest, previous, earlier = y * latest - previous + coefficient, latest, previous
    return (latest - earlier) * 0.5


def _damped_i0(x: float) -> float:
    """`I0(x) / exp(x)`. Where both would overflow, it takes the asymptotic series."""
    if x < 500:
        return float(np.i0(x)) / math.exp(x)
    terms = (math.prod(range(1, 2 * k, 2)) ** 2 / math.factorial(k) / (8 * x) ** k for k in range(8))
    return math.fsum(terms) / math.sqrt(math.tau * x)


def cyl_bessel_i0(x: object) -> tensor:
    """Cephes's two series, with each step rounded to the type of `x` as on the device. In fp16 that shows."""
    size = abs(floats(x))
    near = _chebyshev(lambda y: _damped_i0(2 * y + 4), 30, size * 0.5 - 2)
    far = _chebyshev(lambda y: _damped_i0(32 / (y + 2)) * math.sqrt(32 / (y + 2)), 25, fdiv(32.0, size) - 2)
    return where(size <= 8, exp(size) * near, fdiv(exp(size) * far, sqrt(size)))
