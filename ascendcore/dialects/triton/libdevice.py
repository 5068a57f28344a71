"""Ascend's libdevice. Each function keeps the float type that it is given."""

import math
from collections.abc import Callable, Sequence

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import cast
from ascendcore.dialects.triton.elementwise import where
from ascendcore.dialects.triton.indexing import insert_slice
from ascendcore.dialects.triton.math import abs, cos, exp, fdiv, log, log2, of_floats, sin, tanh
from ascendcore.dialects.triton.tensor import promoted, tensor, to_tensor
from ascendcore.ir import dtypes
from ascendcore.ops.conversion import in_float32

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
    "cyl_bessel_i0",
    "div_rz",
    "erfinv",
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
    "gamma",
    "hypot",
    "ilogb",
    "int_as_float",
    "isinf",
    "isnan",
    "ldexp",
    "lgamma",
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
    "tgamma",
    "trunc",
]  # fmt: skip

tan, asin, acos, atan, sinh, cosh = map(of_floats, ("tan", "asin", "acos", "atan", "sinh", "cosh"))
asinh, acosh, atanh, expm1, log1p, log10 = map(of_floats, ("asinh", "acosh", "atanh", "expm1", "log1p", "log10"))
cbrt, trunc, rint = map(of_floats, ("cbrt", "trunc", "rint"))
round, ilogb = of_floats("round", ops.round_half_away), of_floats("ilogb", ops.logb)  # the device's ilogb is a float
erfinv, lgamma = of_floats("erfinv", ops.erfinv), of_floats("lgamma", ops.lgamma)
gamma = tgamma = of_floats("gamma", ops.gamma)
cyl_bessel_i0 = of_floats("cyl_bessel_i0", ops.bessel_i0)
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
    return tensor.of(ops.apply("eq", in_float32(abs(floats(x)).value), math.inf))


def signbit(x: object) -> tensor:
    return tensor.of(ops.apply("lt", _bits(floats(x)).value, 0))


def float_as_int(x: object) -> tensor:
    return cast(floats(x), types.int32, bitcast=True)


def int_as_float(x: object) -> tensor:
    return cast(x, types.float32, bitcast=True)


def llrint(x: object) -> tensor:
    return cast(rint(x), types.int64)


def nextafter(x: object, y: object) -> tensor:
    return tensor.of(ops.nextafter(*ops.broadcast_together(*(side.value for side in _pair(x, y)))))


def ldexp(x: object, exponent: object) -> tensor:
    require(to_tensor(exponent).dtype.is_int(), f"the exponent must be an integer, not {to_tensor(exponent).dtype}")
    power = to_tensor(exponent).value
    power = power if power.dtype.is_int else ops.cast(power, dtypes.int32)
    return tensor.of(ops.ldexp(*ops.broadcast_together(floats(x).value, power)))


def div_rz(x: object, y: object) -> tensor:
    a, b = _pair(x, y)
    require(a.dtype.is_fp32(), f"div_rz is for fp32, not {a.dtype}")
    return tensor.of(ops.div_toward_zero(*ops.broadcast_together(a.value, b.value)))


def set_element(tile: tensor, indices: Sequence[object], values: object) -> tensor:
    ones = (1,) * len(tile.shape)
    return insert_slice(tile, cast(values, tile.dtype).broadcast(ones), indices, ones, ones)
