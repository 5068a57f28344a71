"""The scratch of the ops that work across lanes, as AscendNPU-IR 1.2 sizes it. Elementwise ops have recipes."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ascendcore import ops
from ascendcore.estimate.tiles import BLOCK_BYTES
from ascendcore.ir import DType, OpSpec, Shape, dtypes

_REPEAT_BYTES = 256
"""What a vector instruction takes in one step."""


class Source(NamedTuple):
    """The operand, with the op's axis and function if it has them."""

    dtype: DType
    shape: Shape
    axis: int
    fn: str

    @property
    def lanes(self) -> int:
        return math.prod(self.shape)

    @property
    def is_along_rows(self) -> bool:
        return math.prod(self.shape[self.axis + 1 :]) == 1


def _of_reduction(source: Source) -> int:
    dtype, shape, axis, fn = source
    block, repeat, row = BLOCK_BYTES // dtype.size, _REPEAT_BYTES // dtype.size, shape[axis]
    rows = source.lanes // row
    if dtype.bits == 64:  # the scalar unit does it
        return 0
    if not source.is_along_rows:
        return source.lanes
    if not dtype.is_float or fn == "mul":
        passes = 2 if fn == "xor" else 1
        return rows * (passes * repeat + block) if row > repeat else (passes + 1) * source.lanes
    if fn != "add" and len(shape) == 1:
        return repeat * (row > repeat)
    if row < block:
        return source.lanes // 2 * (row % 2 == 0)
    return 0 if row <= repeat else rows * repeat if row <= 2 * repeat else source.lanes // 2


def _of_arg_reduction(source: Source) -> int:
    """Floats are reduced twice: the second time to find a NaN."""
    return source.lanes + BLOCK_BYTES // source.dtype.size if source.dtype.is_float else 0


SCRATCH: Mapping[OpSpec[..., Any], Callable[[Source], int]] = {
    ops.reduce: _of_reduction,
    ops.arg_reduce: _of_arg_reduction,
    ops.scan: lambda source: 0,
    ops.sort: lambda source: source.shape[-1] * (20 // source.dtype.size + (source.fn == "rising")),
    ops.concatenate: lambda source: source.lanes * (2 + BLOCK_BYTES // source.dtype.size),
    ops.take_along: lambda source: source.lanes,
}
"""In lanes of the operand's type. The operand of `take_along` is its index."""


def is_widened(spec: OpSpec[..., Any], source: Source) -> bool:
    """Whether the operand is converted to float32 first."""
    is_sum = spec is ops.scan or (spec is ops.reduce and source.fn == "add")
    return source.dtype in (dtypes.float16, dtypes.bfloat16, dtypes.int8) and is_sum
