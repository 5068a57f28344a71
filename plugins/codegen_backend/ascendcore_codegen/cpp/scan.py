import contextlib
from collections.abc import Iterator

from ascendcore.backend import Block
from ascendcore.ir import Shape
from ascendcore_codegen.cpp.control import assign_together
from ascendcore_codegen.cpp.function import Ctx, Function, begin, hook
from ascendcore_codegen.cpp.lookahead import STRIP
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call
from ascendcore_codegen.cpp.tiles import Tile, lanes_at


@contextlib.contextmanager
def _later_steps(function: Function, shape: Shape, axis: int) -> Iterator[Expr]:
    """Along a single line each step waits for the one before, which leaves time to prefetch."""
    if len(shape) > 1:
        with function.loop(1, shape[axis]) as k:
            yield k
        return
    with function.loop(1, shape[axis], STRIP) as first:
        function.lookaheads.advance(function.code, STRIP)
        with function.loop(first, call("ac::lesser<i64>", f"{first} + {STRIP}", shape[axis])) as k:
            yield k


@hook
def scan_with(ctx: Ctx, tiles: tuple[Tile, ...], axis: int, combine: Block) -> tuple[Tile, ...]:
    """The loop along `axis` is outside those of the later axes, which can then fill the vectors."""
    function, shape = begin(ctx), tiles[0].shape
    inner_shape = shape[axis + 1 :]
    totals = [function.allocate(function.name_of(result, "totals"), result.dtype, shape) for result in ctx.op.results]
    # Along the last axis these are variables, so that a step does not wait for the store of the one before.
    running = [function.allocate("running", total.dtype, inner_shape) for total in totals]

    with function.each_lane(shape[:axis]) as outer:
        with function.each_lane(inner_shape) as inner:
            assign_together(function, lanes_at(running, inner), lanes_at(tiles, (*outer, ZERO, *inner)))
            assign_together(function, lanes_at(totals, (*outer, ZERO, *inner)), lanes_at(running, inner))
        with _later_steps(function, shape, axis) as k, function.each_lane(inner_shape) as inner:
            so_far, here = lanes_at(running, inner), (*outer, k, *inner)
            following = [function.copy(lane, "next") for lane in lanes_at(tiles, here)]
            assign_together(function, so_far, combine(*so_far, *following))
            assign_together(function, lanes_at(totals, here), so_far)
    function.work += ctx.op.results[0].size
    return tuple(totals)
