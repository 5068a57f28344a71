"""`triton.language.math`."""

from collections.abc import Callable

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals
from ascendcore.dialects.triton.tensor import operand, promoted, tensor, to_tensor
from ascendcore.ir import Kind, Value

__all__ = [
    "abs", "cdiv", "ceil", "cos", "div_rn", "erf", "exp", "exp2", "fdiv", "floor", "fma", "log", "log2", "rsqrt", "sin",
    "sqrt", "sqrt_rn", "tanh", "umulhi",
]  # fmt: skip


def of_floats(fn: str, build: Callable[[Value], Value] | None = None) -> Callable[[object], tensor]:
    """Triton's function `fn`, which is `build`, or else `unary` of that name."""

    def function(x: object) -> tensor:
        tile = to_tensor(x)
        require(tile.dtype.is_floating(), f"{fn} is for floats, not {tile.dtype}", "convert it with .to(tl.float32)")
        return tensor.of(build(tile.value) if build else ops.unary(fn, tile.value))

    function.__name__ = function.__qualname__ = fn
    return function


exp, exp2, log, log2, sqrt, rsqrt = map(of_floats, ("exp", "exp2", "log", "log2", "sqrt", "rsqrt"))
sin, cos, tanh, erf, floor = map(of_floats, ("sin", "cos", "tanh", "erf", "floor"))
sqrt_rn = sqrt


def abs(x: object) -> tensor:
    tile = to_tensor(x).numbers
    return tensor.of(ops.unary("abs", tile) if tile.dtype.kind in Kind.SIGNED | Kind.FLOAT else tile)


def ceil(x: object) -> tensor:
    tile = to_tensor(x).numbers
    return tensor.of(ops.unary("ceil", tile) if tile.dtype.is_float else tile)


def fdiv(x: object, y: object, ieee_rounding: bool = False) -> tensor:
    """Unlike `/`, it keeps a narrow float type."""
    require(to_tensor(x).dtype.is_floating() and to_tensor(y).dtype.is_floating(), "fdiv is for floats")
    return tensor.of(ops.apply("div", *promoted(x, y)))


def div_rn(x: object, y: object) -> tensor:
    return fdiv(x, y)


def cdiv(x: object, div: object) -> tensor | int:
    a, b = operand(x), operand(div)
    if not isinstance(a, tensor) and not isinstance(b, tensor):
        return int(-(-a // b))
    a, b = to_tensor(a), to_tensor(b)
    if a.dtype.is_int() and b.dtype.is_int():
        return (a + (b - 1)) // b
    return tensor.of(ops.cast(ceil(a / b).value, a.value.dtype))


def fma(x: object, y: object, z: object) -> tensor:
    """The product is not rounded, except in float64."""
    a, b = promoted(to_tensor(x), to_tensor(y))
    a, c = promoted(tensor.of(a), to_tensor(z))
    require(a.dtype.is_float, f"fma is for floats, not {a.dtype}")
    return tensor.of(ops.fma(*ops.broadcast_together(a, ops.cast(b, a.dtype), c)))


def umulhi(x: object, y: object) -> tensor:
    """The high half of the product of two 32-bit or two 64-bit integers, taken as unsigned."""
    a, b = promoted(x, y)
    require(a.dtype.is_int and a.dtype.bits >= 32, f"umulhi is for 32-bit and 64-bit integers, not {a.dtype}")
    refusals.note("umulhi", a.dtype)
    return tensor.of(ops.mul_high(*ops.broadcast_together(a, b)))
