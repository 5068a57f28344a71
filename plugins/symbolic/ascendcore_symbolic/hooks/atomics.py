from ascendcore.ir.terms import Term
from ascendcore_symbolic.hooks.memory import access, changing, choices
from ascendcore_symbolic.tracer import Ctx, hook


@hook
def atomic(ctx: Ctx, buffer: Term, offsets: Term, mask: Term | None) -> Term:
    access(ctx, buffer, offsets, mask)
    _, memory = choices(ctx, buffer)[0]
    return changing(ctx, memory.name if memory else "memory")


@hook
def atomic_cas(ctx: Ctx, buffer: Term, offsets: Term, mask: Term | None) -> Term:
    return atomic(ctx, buffer, offsets, mask)
