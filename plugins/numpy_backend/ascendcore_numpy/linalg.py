import numpy as np

from ascendcore_numpy.batch import Array, Ctx, expand, hook


@hook
def dot(ctx: Ctx, lhs: Array, rhs: Array, acc: Array | None) -> Array:
    lhs, rhs = expand(lhs, ctx.op.args["lhs"].shape), expand(rhs, ctx.op.args["rhs"].shape)
    if lhs.dtype == np.int8:  # BLAS has no integers, and float64 holds every such sum exactly
        product: Array = (lhs.astype(np.float64) @ rhs.astype(np.float64)).astype(np.int64).astype(np.int32)
    else:
        product = lhs @ rhs
    return product if acc is None else np.add(acc, product, out=product if len(product) >= len(acc) else None)
