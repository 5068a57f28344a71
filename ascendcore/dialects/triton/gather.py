"""Ascend's indexed accesses to global memory."""

from collections.abc import Sequence

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton.indexing import indices
from ascendcore.dialects.triton.memory import address, loaded
from ascendcore.dialects.triton.tensor import static_int, static_ints, tensor, to_tensor
from ascendcore.ir import Value

__all__ = ["index_select_simd"]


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
