from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import lane
from ascendcore_symbolic.induction import some_term
from ascendcore_symbolic.tracer import Ctx, hook, lanes


@hook
def sort(ctx: Ctx, tile: Term) -> Term:
    shape = ctx.op.result.shape
    return some_term(ctx, tile, lane(len(shape) - 1), shape[-1], lanes(shape))
