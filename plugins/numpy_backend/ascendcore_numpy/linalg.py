import numpy as np

from ascendcore_numpy.batch import Array, Ctx, expand, hook, is_dead, pick

_CACHED_ELEMENTS = 1 << 16
_WORTH_STACKING = 1 << 20  # multiplications in a product. OpenBLAS does a smaller one unpacked, on one thread


def _product(lhs: Array, rhs: Array) -> Array:
    if lhs.dtype == np.int8:  # BLAS has no integers, and float64 holds every such sum exactly
        return _product(lhs.astype(np.float64), rhs.astype(np.float64)).astype(np.int64).astype(np.int32)
    product: Array = lhs @ rhs
    return product


def _sharing(rhs: Array) -> int:
    """How many programs in a row have one right factor, as those of a column of a matmul's grid do."""
    bits = rhs.view(f"u{rhs.itemsize}")
    corners = bits[:, 0, 0]
    count = int((corners != corners[0]).argmax()) or len(rhs)
    if count == 1 or len(rhs) % count:
        return 1
    groups = bits.reshape(-1, count, *rhs.shape[1:])
    return count if (groups[:, 1:] == groups[:, :1]).all() else 1


def _stacked_product(lhs: Array, rhs: Array, sharing: int) -> Array:
    """One tall product packs a shared right factor once, and wakes the threads of BLAS once."""
    if sharing == 1:
        return _product(lhs, rhs)
    _, rows, depth = lhs.shape
    return _product(lhs.reshape(-1, sharing * rows, depth), rhs[::sharing]).reshape(len(lhs), rows, -1)


@hook
def dot(ctx: Ctx, lhs: Array, rhs: Array, acc: Array | None) -> Array:
    lhs, rhs, result = expand(lhs, ctx.op.args["lhs"].shape), expand(rhs, ctx.op.args["rhs"].shape), ctx.op.result
    is_large = result.rank == 2 and result.size * lhs.shape[-1] >= _WORTH_STACKING
    sharing = _sharing(rhs) if is_large and len(lhs) == len(rhs) > 1 and lhs.flags.c_contiguous else 1
    if acc is None:
        return _stacked_product(lhs, rhs, sharing)
    shape = (max(map(len, (lhs, rhs, acc))), *result.shape)
    total = acc if is_dead(ctx, ctx.op.args["acc"]) and acc.shape == shape else np.empty(shape, acc.dtype)
    step = max(1, _CACHED_ELEMENTS // result.size // sharing) * sharing
    for rows in (slice(first, first + step) for first in range(0, len(total), step)):  # each is added while in cache
        np.add(pick(acc, rows), _stacked_product(pick(lhs, rows), pick(rhs, rows), sharing), out=total[rows])
    return total
