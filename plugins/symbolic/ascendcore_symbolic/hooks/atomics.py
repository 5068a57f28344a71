from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import CORE, program
from ascendcore_symbolic.hooks.memory import access, changing, choices
from ascendcore_symbolic.tracer import Ctx, hook, lanes


@hook
def atomic(ctx: Ctx, buffer: Term, offsets: Term, mask: Term | None) -> Term:
    access(ctx, ctx.op.result.shape, buffer, offsets, mask)
    _, memory = choices(ctx, buffer)[0]
    return changing(ctx, memory, ctx.op.result.dtype, *map(program, range(3)), CORE, *lanes(ctx.op.result.shape))


@hook
def atomic_cas(ctx: Ctx, buffer: Term, offsets: Term, mask: Term | None) -> Term:
    return atomic(ctx, buffer, offsets, mask)
