from ascendcore.ir import Shape
from ascendcore_codegen.cpp.function import Ctx, begin, define, hook
from ascendcore_codegen.cpp.syntax import ZERO
from ascendcore_codegen.cpp.tiles import Index, Layout, Tile, packed_strides


@hook
def broadcast(ctx: Ctx, tile: Tile, shape: Shape) -> Tile:
    function = begin(ctx)
    tile = function.cheap(tile, function.name_of(ctx.op.args["tile"]))

    def source(index: Index) -> Index:
        kept = index[len(shape) - len(tile.shape) :]
        return tuple(position if extent > 1 else ZERO for position, extent in zip(kept, tile.shape, strict=True))

    return define(ctx, tile.reindexed(shape, source))


@hook
def reshape(ctx: Ctx, tile: Tile, shape: Shape) -> Tile:
    if tile.is_packed or [n for n in tile.shape if n > 1] != [n for n in shape if n > 1]:
        pointer = begin(ctx).packed(tile).memory.pointer
        return Tile.stored(tile.dtype, shape, Layout(pointer, packed_strides(shape)))

    def source(index: Index) -> Index:
        wide = (position for position, extent in zip(index, shape, strict=True) if extent > 1)
        return tuple(next(wide) if extent > 1 else ZERO for extent in tile.shape)

    return define(ctx, tile.reindexed(shape, source))


@hook
def permute(ctx: Ctx, tile: Tile, order: tuple[int, ...]) -> Tile:
    shape = ctx.op.result.shape
    if layout := tile.layout:
        return Tile.stored(tile.dtype, shape, Layout(layout.pointer, tuple(layout.strides[axis] for axis in order)))
    return define(
        ctx, tile.reindexed(shape, lambda index: tuple(index[order.index(axis)] for axis in range(len(order))))
    )
