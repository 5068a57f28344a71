from ascendcore.ir import dtypes
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.floats import compared, opaque
from ascendcore_symbolic.tracer import Ctx, hook


@hook
def unary(ctx: Ctx, fn: str, tile: Term) -> Term:
    dtype = tile.dtype
    if dtype.is_float:
        return opaque(ctx, fn, tile)
    if dtype is dtypes.bool_:
        return algebra.negation(tile)
    if fn == "not":
        return algebra.call("sub", Constant(dtype, dtype.wrap(-1)), tile)
    return algebra.cast(algebra.magnitude(tile), dtype)


@hook
def binary(ctx: Ctx, fn: str, lhs: Term, rhs: Term) -> Term:
    if lhs.dtype.is_float:
        return opaque(ctx, fn, lhs, rhs)
    return ctx.state.computed(algebra.call(fn, lhs, rhs), ctx.op)


@hook
def compare(ctx: Ctx, fn: str, lhs: Term, rhs: Term) -> Term:
    return compared(ctx, fn, lhs, rhs) if lhs.dtype.is_float else algebra.call(fn, lhs, rhs)


@hook
def select(condition: Term, if_true: Term, if_false: Term) -> Term:
    return algebra.select(condition, if_true, if_false)
