"""Ascend's indexed accesses to global memory."""

import itertools
from collections.abc import Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton.indexing import indices
from ascendcore.dialects.triton.memory import address, as_element, loaded
from ascendcore.dialects.triton.shape import ravel
from ascendcore.dialects.triton.spellings import also_spelled
from ascendcore.dialects.triton.tensor import index as as_index
from ascendcore.dialects.triton.tensor import static_int, static_ints, tensor, to_tensor
from ascendcore.ir import Value, Values, dtypes

__all__ = ["gather_out_to_ub", "index_put", "index_select_simd", "scatter_ub_to_out"]


def _scalar_address(pointer: tensor) -> tuple[Value, Value]:
    buffer, base = address(pointer)
    require(base.rank == 0, f"expected one pointer, not {pointer}")
    return buffer, base


def index_select_simd(
    src: tensor,
    dim: object,
    index: tensor,
    src_shape: Sequence[object],
    src_offset: Sequence[object],
    read_shape: object,
) -> tensor:
    axis, picks = static_int(dim, "dim"), to_tensor(index).numbers
    extents, shape = indices(src_shape, "src_shape"), list(static_ints(read_shape, "read_shape"))
    offsets = tuple(ops.where(ops.apply("eq", each, -1), 0, each) for each in indices(src_offset, "src_offset"))
    require(len(shape) == len(extents), "src_shape and read_shape must have one entry for each axis")
    for each, size in enumerate(shape):
        if each == axis:
            shape[each] = picks.size
        elif size == -1:
            shape[each] = static_int(src_shape[each], "an extent that is read whole")
    buffer, base = _scalar_address(src)
    return loaded(src, ops.index_select_simd(buffer, base, axis, picks, extents, offsets, tuple(shape)))


def indexed(
    pointer: tensor,
    index: tensor,
    boundary: object,
    dim: object,
    strides: Any,
    ends: Any,
    starts: Any,
    *,
    is_dynamic: bool = False,
) -> tuple[Value, Value, Value, Value, int, Values, Values, Values]:
    """The operands that all the indexed ops begin with."""
    bound = as_index(boundary if is_dynamic else static_int(boundary, "index_boundary"), "index_boundary")
    per_axis = indices(strides, "the strides"), indices(ends, "end_offset"), indices(starts, "start_offset")
    return *_scalar_address(pointer), to_tensor(index).numbers, bound, static_int(dim, "dim"), *per_axis


def padding(pointer: tensor, other: object) -> Value:
    return as_element(0 if other is None else other, address(pointer)[0], ())


@also_spelled(index_tile="index", index_shape="end_offset", offsets="start_offset")
def gather_out_to_ub(
    src: tensor, index: tensor, index_boundary: object, dim: object, src_stride: object, end_offset: object,
    start_offset: object, other: object = None,
) -> tensor:  # fmt: skip
    operands = indexed(src, index, index_boundary, dim, src_stride, end_offset, start_offset)
    return tensor.of(ops.gather_out_to_ub(*operands, padding(src, other)))


def scatter_ub_to_out(
    ptr: tensor, value: object, index: tensor, index_boundary: object, dim: object, dst_stride: object,
    end_offset: object, start_offset: object,
) -> None:  # fmt: skip
    operands = indexed(ptr, index, index_boundary, dim, dst_stride, end_offset, start_offset)
    tile = to_tensor(value).numbers
    ops.scatter_ub_to_out(*operands, tile if tile.rank else as_element(value, operands[0], operands[2].shape))


def index_put(*args: Any, **kwargs: Any) -> None:
    """The wheel's has six parameters, and later versions have eight."""
    (_wheel_index_put if len(args) + len(kwargs) <= 6 else _index_put)(*args, **kwargs)


def _index_put(
    ptr: tensor, index: tensor, value: tensor, dim: object, index_boundary: object, end_offset: object,
    start_offset: object, dst_stride: object,
) -> None:  # fmt: skip
    operands = indexed(ptr, ravel(to_tensor(index)), index_boundary, dim, dst_stride, end_offset, start_offset)
    ops.index_put(*operands, to_tensor(value).numbers)


def _wheel_index_put(ptr: tensor, index: tensor, value: tensor, dim: object, dst_shape: Any, dst_offset: Any) -> None:
    """Into a dense array of `dst_shape`, whose extent at `dim` bounds the index."""
    extents, axis = indices(dst_shape, "dst_shape"), static_int(dim, "dim")
    require(0 <= axis < len(extents), f"dim must be an axis of dst_shape, not {axis}")
    one = ops.constant(1, dtypes.int64)
    strides = tuple(itertools.accumulate(extents[:0:-1], lambda a, b: ops.apply("mul", a, b), initial=one))[::-1]
    picks, starts = ravel(to_tensor(index)).numbers, indices(dst_offset, "dst_offset")
    ops.index_put(*_scalar_address(ptr), picks, extents[axis], axis, strides, extents, starts, to_tensor(value).numbers)
