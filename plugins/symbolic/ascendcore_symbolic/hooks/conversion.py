from ascendcore.ir import DType
from ascendcore.ir.terms import Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.tracer import Ctx, hook, opaque


@hook
def cast(ctx: Ctx, tile: Term, dtype: DType) -> Term:
    return opaque(ctx, ctx.op.name, tile) if tile.dtype.is_float or dtype.is_float else algebra.cast(tile, dtype)


@hook
def bitcast(ctx: Ctx, tile: Term, dtype: DType) -> Term:
    return cast(ctx, tile, dtype)
