from ascendcore.ir import DType
from ascendcore.ir.terms import Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.floats import from_integer, opaque
from ascendcore_symbolic.tracer import Ctx, hook


@hook
def cast(ctx: Ctx, tile: Term, dtype: DType) -> Term:
    return from_integer(tile, dtype) if dtype.is_float and not tile.dtype.is_float else bitcast(ctx, tile, dtype)


@hook
def bitcast(ctx: Ctx, tile: Term, dtype: DType) -> Term:
    if tile.dtype.is_float or dtype.is_float:
        return opaque(ctx, ctx.op.name, tile)
    return ctx.state.computed(algebra.cast(tile, dtype), ctx.op)
