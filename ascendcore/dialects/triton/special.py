"""libdevice's special functions, computed in float64 from the elementary ones."""

import functools
import math
from collections.abc import Callable, Iterable

from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import cast
from ascendcore.dialects.triton.elementwise import where
from ascendcore.dialects.triton.libdevice import copysign, floats, isinf, log1p, rint
from ascendcore.dialects.triton.math import abs, erf, exp, log, rsqrt, sin, sqrt
from ascendcore.dialects.triton.tensor import tensor

__all__ = ["cyl_bessel_i0", "erfinv", "gamma", "lgamma", "tgamma"]

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_STIRLING_SHIFT = 10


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


@_in_float64
def cyl_bessel_i0(x: tensor) -> tensor:
    """Its power series near 0, and its asymptotic series from 20 on."""
    size = abs(x)
    near = _polynomial(x * x / 4, (1 / math.factorial(k) ** 2 for k in range(36)))
    terms = (math.prod(range(1, 2 * k, 2)) ** 2 / math.factorial(k) / 8**k for k in range(16))
    far = exp(size) * rsqrt(size * math.tau) * _polynomial(1 / size, terms)
    return where(size < 20, near, where(isinf(x), math.inf, far))
