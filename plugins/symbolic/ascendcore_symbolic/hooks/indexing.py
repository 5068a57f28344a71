from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import exact, lane, select, within
from ascendcore_symbolic.hooks.memory import zero
from ascendcore_symbolic.tracer import Ctx, hook


@hook
def take(ctx: Ctx, vector: Term, indices: Term) -> Term:
    picked = ctx.state.replace(vector, {lane(0): exact(indices)})
    return select(within(indices, 0, ctx.op.args["vector"].size), picked, zero(vector))
