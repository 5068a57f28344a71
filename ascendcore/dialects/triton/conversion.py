"""Casts."""

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.pointers import cast_pointer
from ascendcore.dialects.triton.tensor import static, tensor, to_tensor
from ascendcore.ir import DType

__all__ = ["cast"]


def number_type(dtype: object) -> DType:
    if not isinstance(dtype, types.dtype):
        raise Refusal(f"expected a type such as tl.float32, not {dtype!r}")
    return dtype.scalar.ir


def cast(
    input: object,
    dtype: types.dtype,
    fp_downcast_rounding: str | None = None,
    bitcast: bool = False,
    overflow_mode: str | None = None,
) -> tensor:
    source = to_tensor(input)
    require(
        overflow_mode in (None, "trunc", "saturate"), f'overflow_mode is "trunc" or "saturate", not {overflow_mode!r}'
    )
    if isinstance(dtype, types.dtype):
        if dtype.scalar == source.dtype:
            return source if source.buffer else tensor.of(source.value)
        if source.dtype.is_ptr() or dtype.scalar.is_ptr():
            return cast_pointer(source, dtype.scalar)
    tile, target = source.value, number_type(dtype)
    if static(bitcast, "bitcast"):
        return tensor.of(ops.bitcast(tile, target))
    if (rounding := fp_downcast_rounding) is not None:
        require(rounding in ("rtne", "rtz"), f'fp_downcast_rounding is "rtne" or "rtz", not {rounding!r}')
        ops.cast_toward_zero.type_rule(tile, target)  # either mode is only for narrowing floats
    if rounding == "rtz":
        return tensor.of(ops.cast_toward_zero(tile, target))
    saturates = overflow_mode == "saturate" and target.is_int
    return tensor.of((ops.cast_saturating if saturates else ops.cast)(tile, target))
