from ascendcore.backend import Block
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.syntax import ZERO, Expr, infix
from ascendcore_codegen.cpp.tiles import Tile


@hook
def scan_with(ctx: Ctx, tiles: tuple[Tile, ...], axis: int, combine: Block) -> tuple[Tile, ...]:
    """The loop along `axis` is outside those of the later axes, which can then fill the vectors."""
    function, shape = begin(ctx), tiles[0].shape
    totals = [function.allocate(function.name_of(result, "totals"), result.dtype, shape) for result in ctx.op.results]
    with function.each_lane(shape[:axis]) as outer:
        with function.each_lane(shape[axis + 1 :]) as inner:
            for total, tile in zip(totals, tiles, strict=True):
                function.code.line(f"{total.at((*outer, ZERO, *inner))} = {tile.at((*outer, ZERO, *inner))};")
        with function.loop(1, shape[axis]) as k, function.each_lane(shape[axis + 1 :]) as inner:
            before, here = (*outer, infix(k, "-", Expr("1")), *inner), (*outer, k, *inner)
            so_far = [Tile.scalar(total.dtype, total.at(before)) for total in totals]
            lanes = [function.copy(Tile.scalar(tile.dtype, tile.at(here)), "next") for tile in tiles]
            for total, result in zip(totals, combine(*so_far, *lanes), strict=True):
                function.code.line(f"{total.at(here)} = {result.expr};")
    function.work += ctx.op.results[0].size
    return tuple(totals)
