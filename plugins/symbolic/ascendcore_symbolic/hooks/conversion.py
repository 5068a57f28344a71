from ascendcore.ir import DType
from ascendcore.ir.terms import Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.tracer import Ctx, hook, opaque


@hook
def cast(ctx: Ctx, tile: Term, dtype: DType) -> Term:
    if tile.dtype.is_float or dtype.is_float:
        return opaque(ctx, ctx.op.name, tile)
    return ctx.state.computed(algebra.cast(tile, dtype), ctx.op)


@hook
def bitcast(ctx: Ctx, tile: Term, dtype: DType) -> Term:
    return cast(ctx, tile, dtype)
