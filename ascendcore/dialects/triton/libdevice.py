"""Ascend's libdevice, apart from the special functions. Each keeps the float type that it is given."""

import math
from collections.abc import Callable, Sequence

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import cast
from ascendcore.dialects.triton.elementwise import where
from ascendcore.dialects.triton.indexing import insert_slice
from ascendcore.dialects.triton.math import abs, cos, exp, exp2, fdiv, floor, log, log2, of_floats, sin, tanh
from ascendcore.dialects.triton.tensor import promoted, tensor, to_tensor
from ascendcore.ir import dtypes

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cbrt",
    "copysign",
    "cosh",
    "div_rz",
    "expm1",
    "fast_cosf",
    "fast_dividef",
    "fast_expf",
    "fast_log2f",
    "fast_log10f",
    "fast_logf",
    "fast_powf",
    "fast_sinf",
    "fast_tanf",
    "fast_tanhf",
    "float_as_int",
    "fmod",
    "hypot",
    "ilogb",
    "int_as_float",
    "isinf",
    "isnan",
    "ldexp",
    "llrint",
    "log1p",
    "log10",
    "nearbyint",
    "nextafter",
    "pow",
    "reciprocal",
    "relu",
    "rint",
    "round",
    "set_element",
    "signbit",
    "sinh",
    "tan",
    "trunc",
]  # fmt: skip

tan, asin, acos, atan, sinh, cosh = map(of_floats, ("tan", "asin", "acos", "atan", "sinh", "cosh"))
asinh, acosh, atanh, expm1, log1p, log10 = map(of_floats, ("asinh", "acosh", "atanh", "expm1", "log1p", "log10"))
cbrt, trunc, rint = map(of_floats, ("cbrt", "trunc", "rint"))
nearbyint, fast_dividef, fast_expf, fast_logf, fast_log2f, fast_log10f = rint, fdiv, exp, log, log2, log10
fast_sinf, fast_cosf, fast_tanf, fast_tanhf = sin, cos, tan, tanh


def floats(x: object) -> tensor:
    tile = to_tensor(x)
    require(tile.dtype.is_floating(), f"expected floats, not {tile.dtype}", "convert it with .to(tl.float32)")
    return tile


def _pair(x: object, y: object) -> tuple[tensor, tensor]:
    a, b = promoted(x, y)
    return floats(tensor.of(a)), tensor.of(b)


def _of_two_floats(fn: str) -> Callable[[object, object], tensor]:
    return lambda x, y: tensor.of(ops.apply(fn, *(side.value for side in _pair(x, y))))


pow, hypot, fmod, copysign = map(_of_two_floats, ("pow", "hypot", "rem", "copysign"))
fast_powf = pow


def _bits(x: tensor) -> tensor:
    return cast(x, types.get_int_dtype(x.dtype.primitive_bitwidth, signed=True), bitcast=True)


def reciprocal(x: object) -> tensor:
    return fdiv(1.0, floats(x))


def relu(x: object) -> tensor:
    return where(floats(x) < 0, 0.0, x)


def isnan(x: object) -> tensor:
    return tensor.of(ops.apply("ne", floats(x).value, floats(x).value))


def isinf(x: object) -> tensor:
    return tensor.of(ops.apply("eq", ops.cast(abs(floats(x)).value, dtypes.float64), math.inf))


def signbit(x: object) -> tensor:
    return tensor.of(ops.apply("lt", _bits(floats(x)).value, 0))


def float_as_int(x: object) -> tensor:
    return cast(floats(x), types.int32, bitcast=True)


def int_as_float(x: object) -> tensor:
    return cast(x, types.float32, bitcast=True)


def llrint(x: object) -> tensor:
    return cast(rint(x), types.int64)


def round(x: object) -> tensor:
    """Halves go away from zero."""
    whole = trunc(x)
    return where(abs(floats(x) - whole) >= 0.5, whole + copysign(1.0, whole), whole)


def nextafter(x: object, y: object) -> tensor:
    start, goal = _pair(x, y)
    bits = _bits(start)
    stepped = cast(where((start < goal) == (start > 0), bits + 1, bits - 1), start.dtype, bitcast=True)
    least = cast(bits * 0 + 1, start.dtype, bitcast=True)
    moved = where(start == goal, goal, where(start == 0, copysign(least, goal), stepped))
    return where(isnan(start) | isnan(goal), start + goal, moved)


def ilogb(x: object) -> tensor:
    """The exponent, as a float like the device's."""
    size = cast(abs(floats(x)), types.float64)
    guess = floor(log2(size))
    return cast(where(exp2(guess) > size, guess - 1, guess), floats(x).dtype)


def ldexp(x: object, exponent: object) -> tensor:
    require(to_tensor(exponent).dtype.is_int(), f"the exponent must be an integer, not {to_tensor(exponent).dtype}")
    limit = 2100  # enough to cross all of float64, in three steps that each fit it
    total = tensor.of(ops.apply("min", ops.apply("max", cast(exponent, types.int64).value, -limit), limit))
    third, scaled = total // 3, cast(floats(x), types.float64)
    for step in (third, third, total - 2 * third):
        scaled = scaled * cast(step + 1023 << 52, types.float64, bitcast=True)
    return cast(scaled, floats(x).dtype)


def div_rz(x: object, y: object) -> tensor:
    a, b = _pair(x, y)
    require(a.dtype.is_fp32(), f"div_rz is for fp32, not {a.dtype}")
    return cast(cast(a, types.float64) / b, types.float32, "rtz")


def set_element(tile: tensor, indices: Sequence[object], values: object) -> tensor:
    ones = (1,) * len(tile.shape)
    return insert_slice(tile, cast(values, tile.dtype).broadcast(ones), indices, ones, ones)
