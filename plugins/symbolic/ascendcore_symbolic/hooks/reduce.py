"""An integer reduction over a short axis is unrolled. Over a long axis, only its bounds are known."""

import functools
from collections.abc import Callable

from ascendcore.backend import Block
from ascendcore.ir import dtypes
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import call, cast, clamp, exact, lane, sources
from ascendcore_symbolic.induction import bounded_sum, some_term
from ascendcore_symbolic.tracer import Ctx, Terms, fresh, fresh_result, hook, lanes

SHORT = 64


def each_lane(ctx: Ctx, tile: Term, axis: int, extent: int) -> list[Term]:
    return [ctx.state.replace(tile, {lane(axis): exact(k)}) for k in range(extent)]


def is_short(tile: Term, extent: int) -> bool:
    """Whether to unroll the axis. For unknown data that would gain nothing."""
    return extent == 1 or (extent <= SHORT and not any(source.is_data for source in sources(tile)))


@hook
def reduce(ctx: Ctx, fn: str, tile: Term, axis: int) -> Term:
    shape = ctx.op.args["tile"].shape
    kept = [each for each in lanes(shape) if each != lane(axis)]
    if tile.dtype.is_float:
        return fresh_result(ctx, tile)
    if is_short(tile, shape[axis]):
        combine: Callable[[Term, Term], Term] = functools.partial(call, fn)
        total = functools.reduce(combine, each_lane(ctx, tile, axis, shape[axis]))
    elif fn == "add":
        total = ctx.state.computed(cast(bounded_sum(ctx, tile, lane(axis), shape[axis], kept), tile.dtype), ctx.op)
    elif fn in ("min", "max") or (fn != "xor" and tile.dtype is dtypes.bool_):
        total = some_term(ctx, tile, lane(axis), shape[axis], kept)
    else:
        return fresh_result(ctx, tile)
    return ctx.state.replace(total, {lane(k + 1): lane(k) for k in range(axis, len(shape) - 1)})


@hook
def reduce_with(ctx: Ctx, tiles: Terms, combine: Block) -> Terms:
    """The region is traced once with arbitrary operands, to record its accesses and checks."""
    is_combined, *operands = (
        fresh(ctx, dtype, tiles, ()) for dtype in (dtypes.bool_, *(param.dtype for param in combine.region.params))
    )
    with ctx.state.assuming(is_combined):
        inputs = (*tiles, *combine(*operands))
    return tuple(fresh(ctx, result.dtype, inputs, lanes(result.shape)) for result in ctx.op.results)


@hook
def arg_reduce(ctx: Ctx, tile: Term, axis: int) -> Term:
    return clamp(fresh_result(ctx, tile), 0, ctx.op.args["tile"].shape[axis] - 1)


@hook
def histogram(ctx: Ctx, vector: Term) -> Term:
    return clamp(fresh_result(ctx, vector), 0, ctx.op.args["vector"].size)
