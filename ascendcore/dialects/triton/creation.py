"""Program ids, ranges and filled tiles."""

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import number_type
from ascendcore.dialects.triton.tensor import operand, require_shape, static_int, static_ints, tensor

__all__ = ["arange", "full", "num_programs", "program_id", "zeros", "zeros_like"]


def program_id(axis: object) -> tensor:
    return tensor.of(ops.program_id(static_int(axis, "the axis")))


def num_programs(axis: object) -> tensor:
    return tensor.of(ops.num_programs(static_int(axis, "the axis")))


def arange(start: object, end: object) -> tensor:
    first, stop = (static_int(bound, "each bound of arange") for bound in (start, end))
    require(0 <= first < stop <= 2**31, f"arange needs 0 <= start < end <= 2**31, not {first} and {stop}")
    return tensor.of(ops.apply("add", ops.iota(stop - first), first))


def full(shape: object, value: object, dtype: types.dtype) -> tensor:
    extents, element, fill = static_ints(shape, "a shape"), number_type(dtype), operand(value)
    require_shape(extents)
    if not isinstance(fill, tensor):
        return tensor.of(ops.full(fill, element, extents))
    require(fill.numel == 1, f"a tile is filled with one value, not with {fill}")
    return tensor.of(ops.broadcast(ops.cast(ops.reshape(fill.numbers, ()), element), extents))


def zeros(shape: object, dtype: types.dtype) -> tensor:
    return full(shape, 0, dtype)


def zeros_like(input: tensor) -> tensor:
    return zeros(input.shape, input.dtype)
