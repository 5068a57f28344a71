from ascendcore.backend import faults
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import all_of, exact, lane, select, within
from ascendcore_symbolic.hooks.control import check_bounds
from ascendcore_symbolic.hooks.memory import zero
from ascendcore_symbolic.tracer import Ctx, Terms, hook


@hook
def take(ctx: Ctx, vector: Term, indices: Term) -> Term:
    picked = ctx.state.replace(vector, {lane(0): exact(indices)})
    return select(within(indices, 0, ctx.op.args["vector"].size), picked, zero(vector))


@hook
def extract_scalar(ctx: Ctx, tile: Term, offsets: Terms) -> Term:
    op = ctx.op
    is_inside = all_of(within(at, 0, extent) for at, extent in zip(offsets, op.args["tile"].shape, strict=True))
    check_bounds(ctx, (), is_inside, lambda *position: faults.outside_tile(op, position), *offsets)
    picked = ctx.state.replace(tile, {lane(axis): exact(at) for axis, at in enumerate(offsets)})
    return select(is_inside, picked, zero(tile))
