"""Matrix products."""

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.conversion import number_type
from ascendcore.dialects.triton.tensor import tensor, to_tensor
from ascendcore.ir import Value, dtypes

__all__ = ["dot", "dot_scaled"]

_PRECISIONS = (None, "ieee", "hf32", "tf32")  # the device's rounding under the last two is not known: all are IEEE


def _note_precision(input_precision: str | None, allow_tf32: bool | None, lhs: Value) -> None:
    if allow_tf32:
        refusals.note("allow_tf32=True")
    elif allow_tf32 is not None and input_precision:
        refusals.note("allow_tf32 beside input_precision")
    elif input_precision in ("tf32", "hf32"):
        refusals.note(f'input_precision="{input_precision}"', lhs.dtype if input_precision == "hf32" else None)


def dot(
    input: tensor,
    other: tensor,
    acc: tensor | None = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: types.dtype = types.float32,
) -> tensor:
    lhs, rhs, wanted = to_tensor(input).numbers, to_tensor(other).numbers, number_type(out_dtype)
    require(input_precision in _PRECISIONS, f'input_precision is "ieee" or "hf32", not {input_precision!r}')
    require(wanted is not dtypes.bfloat16 or lhs.dtype.is_int, "out_dtype cannot be bf16", "cast the result instead")
    _note_precision(input_precision, allow_tf32, lhs)
    if lhs.dtype is not rhs.dtype and input.dtype.is_fp8() and other.dtype.is_fp8():
        lhs, rhs = ops.cast(lhs, dtypes.float16), ops.cast(rhs, dtypes.float16)
    product = ops.dot.type_rule(lhs, rhs)
    result = product.of(wanted) if lhs.dtype.is_narrow_float and lhs.dtype is not dtypes.bfloat16 else product
    if acc is None:
        return tensor.of(ops.cast(ops.dot(lhs, rhs), result.dtype))
    start = to_tensor(acc).numbers
    require(start.type == result, f"the accumulator must be {result}, not {start.type}")
    return tensor.of(ops.cast(ops.dot(lhs, rhs, ops.cast(start, product.dtype)), result.dtype))


def _scaled(tile: Value, scale: tensor | None, format: str) -> Value:
    """`tile` times 2 to the power of `scale`, which has one entry for each group along the last axis."""
    if format not in ("bf16", "fp16") or (scale is not None and not scale.dtype.is_int8()):
        raise Refusal("ascendcore has dot_scaled only for bf16 and fp16 with int8 exponents", code="unsupported")
    require(types.FROM_IR[tile.dtype].name == format, f"the format is {format}, but the tile is {tile.type}")
    if scale is None:
        return tile
    fits = scale.shape[:-1] == tile.shape[:-1] and tile.shape[-1] % scale.shape[-1] == 0
    require(fits, f"{scale} has no whole number of columns of {tile.type} for each scale")
    exponents = ops.cast(ops.reshape(scale.value, (*scale.shape, 1)), dtypes.int64)
    factors = ops.ldexp(ops.full(1, tile.dtype, exponents.shape), exponents)
    groups = ops.reshape(tile, (*scale.shape, tile.shape[-1] // scale.shape[-1]))
    return ops.reshape(ops.apply("mul", groups, factors), tile.shape)


def dot_scaled(
    lhs: tensor, lhs_scale: tensor | None, lhs_format: str, rhs: tensor, rhs_scale: tensor | None, rhs_format: str,
    acc: tensor | None = None, fast_math: bool = False, lhs_k_pack: bool = True, rhs_k_pack: bool = True,
    out_dtype: types.dtype = types.float32,
) -> tensor:  # fmt: skip
    require(lhs_k_pack and rhs_k_pack, "only e2m1 can be packed along another axis than K")
    rank = len(rhs.shape)
    swapped = (*range(rank - 2), rank - 1, rank - 2)
    right = ops.permute(_scaled(ops.permute(rhs.numbers, swapped), rhs_scale, rhs_format), swapped)
    return dot(tensor.of(_scaled(lhs.numbers, lhs_scale, lhs_format)), tensor.of(right), acc, out_dtype=out_dtype)
