"""The functions of floats that Ascend adds."""

import math

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton.tensor import tensor, to_tensor
from ascendcore.ir import Value, dtypes

__all__ = ["atan2", "finitef", "isfinited"]


def _floats(fn: str, x: object) -> Value:
    tile = to_tensor(x)
    require(tile.dtype.is_floating(), f"{fn} is for floats, not {tile.dtype}")
    return tile.value


def atan2(y: object, x: object) -> tensor:
    """In float32, and blind to the sign of zero."""
    sides = _floats("atan2", y), _floats("atan2", x)
    unsigned_zeros = (ops.apply("add", ops.cast(side, dtypes.float32), 0.0) for side in sides)
    return tensor.of(ops.cast(ops.apply("atan2", *unsigned_zeros), sides[1].dtype))


def isfinited(x: object) -> tensor:
    return tensor.of(ops.apply("lt", ops.unary("abs", _floats("isfinited", x)), math.inf))


def finitef(x: object) -> tensor:
    require(to_tensor(x).dtype.is_fp32(), f"finitef is for fp32, not {to_tensor(x).dtype}", "use isfinited")
    return isfinited(x)
