"""Rearranging a tile renames the lanes in its term."""

import functools
import math
from collections.abc import Iterator

from ascendcore.ir import Shape
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic.algebra import exact, lane, plus, quotient, remainder, times
from ascendcore_symbolic.tracer import Ctx, hook


@hook
def broadcast(ctx: Ctx, tile: Term) -> Term:
    rank = ctx.op.args["tile"].rank
    return ctx.state.replace(tile, {lane(axis): lane(axis + ctx.op.result.rank - rank) for axis in range(rank)})


@hook
def permute(ctx: Ctx, tile: Term, order: tuple[int, ...]) -> Term:
    return ctx.state.replace(tile, {lane(old): lane(new) for new, old in enumerate(order)})


@hook
def reshape(ctx: Ctx, tile: Term, shape: Shape) -> Term:
    return ctx.state.replace(tile, dict(_old_lanes(ctx.op.args["tile"].shape, shape)))


def _old_lanes(old: Shape, new: Shape) -> Iterator[tuple[Symbol, Term]]:
    """Old lanes in terms of new ones. Axes are paired in the smallest groups of equal size, to avoid divisions."""
    olds, news = ([axis for axis, extent in enumerate(shape) if extent > 1] for shape in (old, new))
    while olds and news:
        sources, targets = [olds.pop(0)], [news.pop(0)]
        while (size := math.prod(old[axis] for axis in sources)) != (other := math.prod(new[k] for k in targets)):
            (sources if size < other else targets).append((olds if size < other else news).pop(0))
        flat = functools.reduce(lambda total, axis: plus(times(total, new[axis]), lane(axis)), targets, exact(0))
        for axis in reversed(sources[1:]):
            yield lane(axis), remainder(flat, old[axis])
            flat = quotient(flat, old[axis])
        yield lane(sources[0]), flat
