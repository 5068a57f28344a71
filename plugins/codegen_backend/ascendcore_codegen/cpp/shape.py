from ascendcore.ir import Shape
from ascendcore_codegen.cpp.function import Ctx, begin, define, hook, owned
from ascendcore_codegen.cpp.readers import regroups
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call
from ascendcore_codegen.cpp.tiles import Index, Layout, Tile, packed_strides

_TRANSPOSED_BLOCK = 8


@hook
def broadcast(ctx: Ctx, tile: Tile, shape: Shape) -> Tile:
    function = begin(ctx)
    name = function.name_of(ctx.op.args["tile"])
    tile = function.cheap(tile, name)

    def lane(index: Index) -> Expr:
        kept = index[len(shape) - len(tile.shape) :]
        source = tuple(position if extent > 1 else ZERO for position, extent in zip(kept, tile.shape, strict=True))
        return function.read_once(tile, source, name)

    extents = (1,) * (len(shape) - len(tile.shape)) + tile.shape
    repeats = frozenset(axis for axis, extent in enumerate(extents) if extent == 1)
    repeated = Tile(tile.dtype, shape, lane, tile.cost, tile.depth + 1, repeats_along=repeats)
    function.pieces.flat_tiles[ctx.op.result] = repeated
    return define(ctx, repeated)


@hook
def reshape(ctx: Ctx, tile: Tile, shape: Shape) -> Tile:
    if tile.is_packed or regroups(tile.shape, shape):
        pointer = begin(ctx).packed(tile).memory.pointer
        return Tile.stored(tile.dtype, shape, Layout(pointer, packed_strides(shape)))

    def source(index: Index) -> Index:
        wide = (position for position, extent in zip(index, shape, strict=True) if extent > 1)
        return tuple(next(wide) if extent > 1 else ZERO for extent in tile.shape)

    return define(ctx, tile.reindexed(shape, source))


def _transposed(ctx: Ctx, tile: Tile, order: tuple[int, ...]) -> Tile:
    """Moved now, by shuffles, since a loop that read it where it lies could not be vectorised."""
    function, result = begin(ctx), ctx.op.result
    source = function.in_rows(tile)
    target = function.allocate(function.name_of(result, "transposed"), result.dtype, result.shape)
    with function.each_lane(result.shape[:-2]) as outer:
        corner = (*(outer[order.index(axis)] for axis in range(len(outer))), ZERO, ZERO)
        ends = (
            f"&{source.at(corner)}",
            source.memory.strides[-2],
            f"&{target.at((*outer, ZERO, ZERO))}",
            result.shape[-1],
        )
        function.code.line(f"{call('ac::transpose', *ends, *tile.shape[-2:])};")
    function.work += result.size
    return owned(ctx, result, target)


@hook
def permute(ctx: Ctx, tile: Tile, order: tuple[int, ...]) -> Tile:
    shape = ctx.op.result.shape
    *outer, rows, columns = tile.shape
    swaps_last_two = order[-2:] == (len(outer) + 1, len(outer)) and min(rows, columns) >= _TRANSPOSED_BLOCK
    if swaps_last_two and tile.dtype.pointee is None:
        return _transposed(ctx, tile, order)
    if layout := tile.layout:
        return Tile.stored(tile.dtype, shape, Layout(layout.pointer, tuple(layout.strides[axis] for axis in order)))
    return define(
        ctx, tile.reindexed(shape, lambda index: tuple(index[order.index(axis)] for axis in range(len(order))))
    )
