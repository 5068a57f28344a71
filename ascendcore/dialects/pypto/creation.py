"""Operations that make a tensor from numbers alone."""

import math
from collections.abc import Callable
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import sizes, types
from ascendcore.dialects.pypto.arrays import Array, computed, positions
from ascendcore.dialects.pypto.elementwise import filled, scalar
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.ir import dtypes


def new_shape(given: Any, rank: int | None = None, *, if_late: str = "unsupported") -> Sizes:
    """`if_late` is the code to report for an extent that is not yet known at the launch."""
    shape = sizes.sizes(given, "the shape", rank)
    require(shape, "a tensor needs at least one axis")
    for extent in shape:
        scope().require_known_at_launch(extent, if_late)
        require(not isinstance(extent, int) or extent > 0, f"the extents must be at least 1, not {list(shape)}")
    return shape


def valid_part(shape: Sizes, given: Any) -> Sizes:
    if given is None or (isinstance(given, list | tuple) and not given):
        return shape
    pairs = zip(sizes.sizes(given, "valid_shape", len(shape)), shape, strict=True)
    return tuple(extent if sizes.same(valid, extent) else sizes.clamped(valid, extent) for valid, extent in pairs)


def full(size: Any, fill_value: Any, dtype: object, *, valid_shape: Any = None) -> Array:
    shape = new_shape(size)
    return filled(shape, valid_part(shape, valid_shape), scalar(fill_value, types.in_ir(dtype)))


def _all(value: int) -> Callable[..., Array]:
    def make(*size: Any, dtype: object = None) -> Array:
        is_list = len(size) == 1 and isinstance(size[0], list | tuple)
        return full(size[0] if is_list else size, value, dtype or types.FROM_IR[dtypes.float32])

    return make


def arange(*bounds: float) -> Array:
    is_numbers = 1 <= len(bounds) <= 3 and all(isinstance(bound, int | float) for bound in bounds)
    require(is_numbers, f"arange takes 1 to 3 numbers, not {bounds}")
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    require(step, "the step of arange cannot be 0")
    is_wide = any(not dtypes.int32.min <= bound <= dtypes.int32.max for bound in bounds)
    is_float = any(isinstance(bound, float) for bound in bounds)
    dtype = dtypes.float32 if is_float else dtypes.int64 if is_wide else dtypes.int32
    shape = new_shape([math.ceil((end - start) / step)])
    return computed(shape, shape, lambda at: (ops.Num(at).to(dtype) * step + start).value, positions(shape, 0))


OPERATIONS: dict[str, Callable[..., Array]] = {"full": full, "zeros": _all(0), "ones": _all(1), "arange": arange}
