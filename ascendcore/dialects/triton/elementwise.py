"""Lane-by-lane functions of `triton.language`."""

from typing import Any

import attrs

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.conversion import cast
from ascendcore.dialects.triton.math import exp
from ascendcore.dialects.triton.tensor import arithmetic, promoted, tensor, to_tensor, truth
from ascendcore.dialects.triton.types import PropagateNan

__all__ = ["add", "clamp", "maximum", "minimum", "mul", "sigmoid", "sub", "swizzle2d", "where"]


def add(x: object, y: object, sanitize_overflow: bool = True) -> tensor:
    return arithmetic("add", x, y)


def sub(x: object, y: object, sanitize_overflow: bool = True) -> tensor:
    return arithmetic("sub", x, y)


def mul(x: object, y: object, sanitize_overflow: bool = True) -> tensor:
    return arithmetic("mul", x, y)


def logical_and(x: object, y: object) -> tensor:
    return tensor.of(ops.apply("and", truth(x), truth(y)))


def logical_or(x: object, y: object) -> tensor:
    return tensor.of(ops.apply("or", truth(x), truth(y)))


def where(condition: object, x: object, y: object) -> tensor:
    holds = truth(condition)
    if not (isinstance(x, tensor) and isinstance(y, tensor) and x.buffer and y.buffer):
        return tensor.of(ops.where(holds, *promoted(x, y)))
    require(x.dtype == y.dtype, f"where cannot choose between {x.dtype} and {y.dtype}")
    if x.buffer is y.buffer and ops.known(holds) is None:
        refusals.note("tl.where of pointers")
    offsets = ops.where(holds, x.value, y.value)
    buffer = x.buffer if x.buffer is y.buffer else ops.where(holds, x.buffer, y.buffer)
    return attrs.evolve(x, value=offsets, buffer=ops.broadcast(buffer, offsets.shape) if buffer.rank else buffer)


def _extreme(fn: str, x: object, y: object, propagate_nan: PropagateNan) -> tensor:
    require(isinstance(propagate_nan, PropagateNan), f"propagate_nan is a tl.PropagateNan, not {propagate_nan!r}")
    a, b = (cast(side, types.float32) if side.dtype.is_bf16() else side for side in map(to_tensor, (x, y)))
    if a.dtype == b.dtype:
        refusals.note("maximum or minimum", a.numbers.dtype)
    skips_nan = propagate_nan is PropagateNan.NONE and (a.dtype.is_floating() or b.dtype.is_floating())
    return arithmetic(f"f{fn}" if skips_nan else fn, a, b)


def minimum(x: object, y: object, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    return _extreme("min", x, y, propagate_nan)


def maximum(x: object, y: object, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    return _extreme("max", x, y, propagate_nan)


def clamp(x: object, min: object, max: object, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    clamped = minimum(maximum(x, min, propagate_nan), max, propagate_nan)
    require(clamped.dtype.is_floating(), f"clamp is for floats, not {clamped.dtype}", "use tl.minimum and tl.maximum")
    return clamped


def sigmoid(x: object) -> tensor:
    return 1 / (1 + exp(-to_tensor(x)))


def swizzle2d(i: Any, j: Any, size_i: Any, size_j: Any, size_g: Any) -> tuple[tensor, tensor]:
    """Renumbers a row-major grid so that it is walked column by column within each group of `size_g` rows."""
    number, per_group = i * size_j + j, size_g * size_j
    first_row = number // per_group * size_g
    rows, place = minimum(size_i - first_row, size_g), number % per_group
    return first_row + place % rows, place // rows
