import functools

from ascendcore.backend import faults
from ascendcore.ir import Shape, dtypes
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import both, cast, exact, lane, less, plus, select, times, within
from ascendcore_symbolic.hooks.control import check_bounds
from ascendcore_symbolic.hooks.memory import read, zero
from ascendcore_symbolic.tracer import Ctx, Terms, hook, position


@hook
def index_select_simd(
    ctx: Ctx, buffer: Term, base: Term, axis: int, index: Term, extents: Terms, offsets: Terms, shape: Shape
) -> Term:
    explain = functools.partial(faults.outside_source, ctx.op)
    check_bounds(ctx, (shape[axis],), within(index, 0, extents[axis]), explain, index, extents[axis])
    picked = ctx.state.replace(index, {lane(0): lane(axis)})
    flat, live = exact(0), within(picked, 0, extents[axis])
    for k, (offset, extent) in enumerate(zip(offsets, extents, strict=True)):
        place = picked if k == axis else plus(offset, position(shape, k))
        flat, live = plus(times(flat, extent), place), live if k == axis else both(live, less(place, extent))
    loaded = read(ctx, shape, buffer, cast(plus(base, flat), dtypes.int64), live)
    return select(live, loaded, zero(loaded))
