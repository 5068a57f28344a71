"""`tl.dot`."""

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import number_type
from ascendcore.dialects.triton.tensor import tensor, to_tensor
from ascendcore.ir import dtypes

__all__ = ["dot"]

_PRECISIONS = (None, "ieee", "hf32", "tf32")  # the device's rounding under the last two is not known: all are IEEE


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
    product = ops.dot.type_rule(lhs, rhs)
    result = product.of(wanted) if lhs.dtype is dtypes.float16 else product
    if acc is None:
        return tensor.of(ops.cast(ops.dot(lhs, rhs), result.dtype))
    start = to_tensor(acc).numbers
    require(start.type == result, f"the accumulator must be {result}, not {start.type}")
    return tensor.of(ops.cast(ops.dot(lhs, rhs, ops.cast(start, product.dtype)), result.dtype))
