from ascendcore.ir.terms import Term
from ascendcore_symbolic.tracer import Ctx, fresh_result, hook


@hook
def dot(ctx: Ctx, lhs: Term, rhs: Term, acc: Term | None) -> Term:
    return fresh_result(ctx, lhs, rhs, lhs if acc is None else acc)
