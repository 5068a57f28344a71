from collections.abc import Callable

import numpy as np

from ascendcore_numpy.batch import Array, Ctx, hook, is_dead
from ascendcore_numpy.erf import erf

_WORTH_REUSING = 1 << 12


def _divide(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        return np.divide(a, b)
    # NumPy floors, so take the remainder off first wherever a sign could make that differ.
    exact = a if a.min() >= 0 and b.min() >= 0 else a - np.fmod(a, b)
    return _unless_zero(b, np.floor_divide(exact, b))


def _remainder(a: Array, b: Array) -> Array:
    return np.fmod(a, b) if a.dtype.kind == "f" else _unless_zero(b, np.fmod(a, b))


def _unless_zero(divisor: Array, result: Array) -> Array:
    return result if divisor.all() else np.where(divisor == 0, ~result.dtype.type(0), result)


def _skipping_nan(fn: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    """NumPy's own `fmin` and `fmax` pass a signalling NaN on."""

    def extreme(a: Array, b: Array) -> Array:
        result = fn(a, b)
        return np.where(a != a, b, np.where(b != b, a, result)) if np.isnan(result).any() else result

    return extreme


def _shift(fn: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def shift(a: Array, count: Array) -> Array:
        # Two steps, since one of the full width is not defined.
        width = 8 * a.itemsize
        too_far = (count < 0) | (count >= width)
        if not too_far.any():
            return fn(a, count)
        return fn(fn(a, np.where(too_far, width - 1, count).astype(a.dtype)), too_far.astype(a.dtype))

    return shift


def _power(base: Array, exponent: Array) -> Array:
    """NumPy takes a square root for an exponent of 0.5, which differs from C's `pow` at -0 and -inf."""
    if (is_root := exponent == 1 / 2).any():
        base = np.where(is_root & ((base == 0) | np.isinf(base)), np.abs(base), base)
    return np.power(base, exponent)


_SAME_NAMES = "abs exp exp2 expm1 log log2 log10 log1p sqrt cbrt floor ceil trunc rint"
_WITH_INVERSES = "sin cos tan sinh cosh tanh"

_UNARY: dict[str, Callable[[Array], Array]] = {
    **{name: getattr(np, name) for name in f"{_SAME_NAMES} {_WITH_INVERSES}".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _WITH_INVERSES.split()},
    "not": np.invert,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": erf,
}

UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}

BINARY: dict[str, Callable[[Array, Array], Array]] = {
    **UFUNCS,
    "fmin": _skipping_nan(np.minimum),
    "fmax": _skipping_nan(np.maximum),
    "atan2": np.arctan2,
    "pow": _power,
    "hypot": np.hypot,
    "copysign": np.copysign,
    "div": _divide,
    "rem": _remainder,
    "shl": _shift(np.left_shift),
    "shr": _shift(np.right_shift),
}

_COMPARE: dict[str, Callable[[Array, Array], Array]] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def _in_place(ctx: Ctx, fn: Callable[..., Array], *operands: Array) -> Array:
    """`fn` of the operands, written over one of them if it is dead: its memory is already in the cache."""
    if operands[0].size + operands[-1].size > _WORTH_REUSING and isinstance(fn, np.ufunc):
        shape = tuple(map(max, operands[0].shape, operands[-1].shape))
        for value, array in zip(ctx.op.operands, operands, strict=True):
            if is_dead(ctx, value) and array.shape == shape:
                fn(*operands, out=array)
                return array
    return fn(*operands)


@hook
def unary(ctx: Ctx, fn: str, tile: Array) -> Array:
    return _in_place(ctx, _UNARY[fn], tile)


@hook
def binary(ctx: Ctx, fn: str, lhs: Array, rhs: Array) -> Array:
    return _in_place(ctx, np.divide if fn == "div" and lhs.dtype.kind == "f" else BINARY[fn], lhs, rhs)


@hook
def compare(fn: str, lhs: Array, rhs: Array) -> Array:
    return _COMPARE[fn](lhs, rhs)


@hook
def select(condition: Array, if_true: Array, if_false: Array) -> Array:
    if condition.all():
        return if_true
    return np.where(condition, if_true, if_false) if condition.any() else if_false
