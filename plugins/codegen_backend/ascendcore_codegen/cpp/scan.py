from ascendcore.backend import Block
from ascendcore_codegen.cpp.control import assign_together
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.lookahead import STRIP
from ascendcore_codegen.cpp.syntax import ZERO
from ascendcore_codegen.cpp.tiles import Tile, lanes_at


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
        with function.loop(1, shape[axis]) as k, function.each_lane(inner_shape) as inner:
            if len(shape) == 1:  # each step waits for the one before
                with function.block(f"if ({k} % {STRIP} == 1)"):
                    function.lookaheads.advance(function.code, STRIP)
            so_far, here = lanes_at(running, inner), (*outer, k, *inner)
            following = [function.copy(lane, "next") for lane in lanes_at(tiles, here)]
            assign_together(function, so_far, combine(*so_far, *following))
            assign_together(function, lanes_at(totals, here), so_far)
    function.work += ctx.op.results[0].size
    return tuple(totals)
