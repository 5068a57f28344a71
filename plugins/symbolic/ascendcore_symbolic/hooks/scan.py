import itertools

from ascendcore.backend import Block
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import call, cast, equal, lane, plus, select
from ascendcore_symbolic.hooks import reduce
from ascendcore_symbolic.induction import bounded_sum
from ascendcore_symbolic.tracer import Ctx, Terms, fresh_result, hook, lanes


@hook
def scan(ctx: Ctx, fn: str, tile: Term, axis: int) -> Term:
    shape = ctx.op.result.shape
    if not tile.dtype.is_float and reduce.is_short(tile, shape[axis]):
        chosen, *later = itertools.accumulate(
            reduce.each_lane(ctx, tile, axis, shape[axis]), lambda total, each: call(fn, total, each)
        )
        for k, total in enumerate(later, 1):
            chosen = select(equal(lane(axis), k), total, chosen)
        return chosen
    if fn == "add" and tile.dtype.is_int:
        return cast(plus(tile, bounded_sum(ctx, tile, lane(axis), lane(axis), lanes(shape))), tile.dtype)
    return fresh_result(ctx, tile)


@hook
def scan_with(ctx: Ctx, tiles: Terms, combine: Block) -> Terms:
    return reduce.reduce_with(ctx, tiles, combine)
