"""The product of whole tensors, as one call of BLAS."""

import numpy as np

from ascendcore.ir import dtypes
from ascendcore_numpy.batch import Array, Arrays, Ctx, hook
from ascendcore_numpy.operands import Operand, pieces

# BLAS has no integers, and float64 holds every sum of products of int8 exactly.
_SUMMED_IN_FLOAT64 = (dtypes.float16, dtypes.bfloat16, dtypes.int8, dtypes.float64)


def _matrices(array: Array, rows: int, columns: int, dtype: type[np.floating]) -> Array:
    return np.broadcast_to(array.astype(dtype, copy=False), (*array.shape[:-2], rows, columns))


def _product(lhs: Array, rhs: Array) -> Array:
    if rhs.size == rhs.shape[-2] * rhs.shape[-1] > 0:  # a weight that all share is packed only once
        return (lhs.reshape(-1, lhs.shape[-1]) @ rhs.reshape(rhs.shape[-2:])).reshape(*lhs.shape[:-1], -1)
    product: Array = lhs @ rhs
    return product


@hook
def multiply_tensors(
    ctx: Ctx, extents: Arrays, lhs: Array, lhs_layout: Arrays, rhs: Array, rhs_layout: Arrays, buffer: Array,
    layout: Arrays,
) -> None:  # fmt: skip
    *batch, m, k, n = extents
    args, factor = ctx.op.args, ctx.op.args["lhs"].dtype.pointee
    operands = (
        Operand(args["lhs"], lhs, lhs_layout, (*batch, m, k)),
        Operand(args["rhs"], rhs, rhs_layout, (*batch, k, n)),
        Operand(args["buffer"], buffer, layout, (*batch, m, n)),
    )
    summed = np.float64 if factor in _SUMMED_IN_FLOAT64 else np.float32
    for _, (*_, rows, depth, columns), (left, right, target) in pieces(ctx, extents, *operands):
        product = _product(_matrices(left.read(), rows, depth, summed), _matrices(right.read(), depth, columns, summed))
        target.write(product.astype(np.int64) if factor.is_int else product)
