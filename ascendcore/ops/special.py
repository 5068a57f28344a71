"""Special functions of floats. Their defaults are series over the elementary ones."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ascendcore.ir import Kind, TileType, Trait, Value, dtypes, op
from ascendcore.ops._rules import one_type
from ascendcore.ops.arithmetic import Num
from ascendcore.ops.shape import full

_CONTINUED_FROM, _CONTINUED_TERMS = 4, 12
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_STIRLING_SHIFT = 10
_NEGLIGIBLE = 1e-9  # as a term of a series, in float32 or narrower


def _in_float64(formula: Callable[[Num], Num]) -> Callable[..., Value]:
    return lambda tile: formula(Num(tile).to(dtypes.float64)).to(tile.dtype).value


@op(traits=Trait.ELEMENTWISE)
def erfc(tile: Value) -> TileType:
    """`1 - erf(x)`, without the loss of digits."""
    return one_type("erfc", Kind.FLOAT, tile)


@erfc.default
@_in_float64
def _continued_fraction(x: Num) -> Num:
    """Far out, `1 - erf` has no digits left, and a continued fraction needs few terms."""
    fraction = x
    for k in range(_CONTINUED_TERMS, 0, -1):
        fraction = x + k / 2 / fraction
    tail = (-x * x).unary("exp") / (fraction * math.sqrt(math.pi))
    return (x > _CONTINUED_FROM).where(tail, 1 - x.unary("erf"))


@op(traits=Trait.ELEMENTWISE)
def erfinv(tile: Value) -> TileType:
    """The inverse of `erf`."""
    return one_type("erfinv", Kind.FLOAT, tile)


@erfinv.default
@_in_float64
def _by_halley(y: Num) -> Num:
    """Winitzki's estimate, which has three digits, then two steps of Halley's method."""
    a, logarithm = 0.147, (-y * y).unary("log1p")
    middle = 2 / (math.pi * a) + logarithm / 2
    x = ((middle * middle - logarithm / a).unary("sqrt") - middle).unary("sqrt").copysign(y)
    for _ in range(2):
        step = (x.unary("erf") - y) * (x * x).unary("exp") * (math.sqrt(math.pi) / 2)
        x -= step / (1 + x * step)
    return abs(y).eq(1).where(y * math.inf, x)


@op(traits=Trait.ELEMENTWISE)
def lgamma(tile: Value) -> TileType:
    """The logarithm of the gamma function's absolute value."""
    return one_type("lgamma", Kind.FLOAT, tile)


@op(traits=Trait.ELEMENTWISE)
def gamma(tile: Value) -> TileType:
    """The gamma function. It is NaN at negative whole numbers."""
    return one_type("gamma", Kind.FLOAT, tile)


def _stirling(x: Num) -> Num:
    """Stirling's series for a positive `x`, after moving a small one up to where it converges."""
    is_small = x < _STIRLING_SHIFT
    z = is_small.where(x + _STIRLING_SHIFT, x)
    factors = functools.reduce(lambda product, k: product * (x + k), range(1, _STIRLING_SHIFT), x)
    inverse_square = 1 / (z * z)
    terms = functools.reduce(lambda total, each: total * inverse_square + each, reversed(_STIRLING), inverse_square * 0)
    series = (z - 0.5) * z.unary("log") - z + math.log(math.tau) / 2 + terms / z
    return (x.eq(1) | x.eq(2)).where(0.0, series - is_small.where(factors, 1.0).unary("log"))


def _sin_pi(x: Num) -> Num:
    whole = x.unary("rint")
    return ((x - whole) * math.pi).unary("sin") * (1 - 2 * abs(whole % 2))


def _log_gamma(x: Num) -> Num:
    direct = _stirling((x > 0).where(x, 1 - x))
    reflected = (math.pi / abs(_sin_pi(x))).unary("log") - direct
    return abs(x).eq(math.inf).where(math.inf, (x > 0).where(direct, reflected))


lgamma.default(_in_float64(_log_gamma))


@gamma.default
@_in_float64
def _from_logarithm(x: Num) -> Num:
    signed = _log_gamma(x).unary("exp").copysign((x < 0).where(_sin_pi(x), x))
    return ((x < 0) & x.eq(x.unary("rint"))).where(math.nan, signed)


@op(traits=Trait.ELEMENTWISE)
def digamma(tile: Value) -> TileType:
    """The derivative of `lgamma`. It is NaN at negative whole numbers."""
    return one_type("digamma", Kind.FLOAT, tile)


@digamma.default
@_in_float64
def _stirling_differentiated(x: Num) -> Num:
    """Below 0, by reflection."""
    y = (x < 0).where(1 - x, x)
    z, terms = y + _STIRLING_SHIFT, (each * (2 * k + 1) for k, each in reversed([*enumerate(_STIRLING)]))
    series = functools.reduce(lambda total, each: (total + each) / (z * z), terms, 1 / z * 0)
    direct = functools.reduce(lambda total, k: total - 1 / (y + k), range(1, _STIRLING_SHIFT), -1 / y)
    direct += z.unary("log") - 0.5 / z - series
    fraction = x - x.unary("rint")
    return (x < 0).where(fraction.eq(0).where(math.nan, direct - math.pi / (fraction * math.pi).unary("tan")), direct)


@op(traits=Trait.ELEMENTWISE)
def bessel_i0(tile: Value) -> TileType:
    """The modified Bessel function of order 0. Each step is rounded to the tile's type, as on the device."""
    return one_type("bessel_i0", Kind.FLOAT, tile)


def _chebyshev(function: Callable[[float], float], terms: int, y: Num) -> Num:
    """The series of `function` on [-2, 2] at `y`, by Clenshaw's recurrence in the type of `y`."""
    nodes = np.polynomial.chebyshev.chebpts1(terms)
    first, *rest = np.polynomial.chebyshev.chebfit(nodes, [function(2 * node) for node in nodes], terms - 1).tolist()
    while abs(rest[-1]) < _NEGLIGIBLE and y.value.dtype is not dtypes.float64:
        rest.pop()
    latest = previous = earlier = Num(full(0, y.value.dtype, y.value.shape))
    for coefficient in (*reversed(rest), 2 * first):
        latest, previous, earlier = y * latest - previous + coefficient, latest, previous
    return (latest - earlier) * 0.5


def _damped_i0(x: float) -> float:
    """`I0(x) / exp(x)`. Where both would overflow, it takes the asymptotic series."""
    if x < 500:
        return float(np.i0(x)) / math.exp(x)
    terms = (math.prod(range(1, 2 * k, 2)) ** 2 / math.factorial(k) / (8 * x) ** k for k in range(8))
    return math.fsum(terms) / math.sqrt(math.tau * x)


@bessel_i0.default
def _two_series(tile: Value) -> Value:
    """The two Chebyshev series of the Cephes library."""
    size = abs(Num(tile))
    near = _chebyshev(lambda y: _damped_i0(2 * y + 4), 30, size * 0.5 - 2)
    far = _chebyshev(lambda y: _damped_i0(32 / (y + 2)) * math.sqrt(32 / (y + 2)), 25, 32 / size - 2)
    return (size <= 8).where(size.unary("exp") * near, size.unary("exp") * far / size.unary("sqrt")).value
