import numpy as np

from ascendcore_numpy.batch import Array, Ctx, expand, hook, is_dead, pick

_CACHED_ELEMENTS = 1 << 16


def _product(lhs: Array, rhs: Array) -> Array:
    if lhs.dtype == np.int8:  # BLAS has no integers, and float64 holds every such sum exactly
        return _product(lhs.astype(np.float64), rhs.astype(np.float64)).astype(np.int64).astype(np.int32)
    product: Array = lhs @ rhs
    return product


@hook
def dot(ctx: Ctx, lhs: Array, rhs: Array, acc: Array | None) -> Array:
    lhs, rhs = expand(lhs, ctx.op.args["lhs"].shape), expand(rhs, ctx.op.args["rhs"].shape)
    if acc is None:
        return _product(lhs, rhs)
    result = ctx.op.result
    shape = (max(map(len, (lhs, rhs, acc))), *result.shape)
    total = acc if is_dead(ctx, ctx.op.args["acc"]) and acc.shape == shape else np.empty(shape, acc.dtype)
    step = max(1, _CACHED_ELEMENTS // result.size)
    for rows in (slice(first, first + step) for first in range(0, len(total), step)):  # each is added while in cache
        np.add(pick(acc, rows), _product(pick(lhs, rows), pick(rhs, rows)), out=total[rows])
    return total
