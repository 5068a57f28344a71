import contextlib
from collections.abc import Callable

from ascendcore import ops
from ascendcore.backend import faults
from ascendcore.ir import Shape
from ascendcore_codegen.cpp.forecast import following
from ascendcore_codegen.cpp.function import Ctx, Site, begin, define, hook, lanewise, owned
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, linear, literal
from ascendcore_codegen.cpp.tiles import Index, Tile


@hook
def take(ctx: Ctx, vector: Tile, indices: Tile) -> Tile:
    pointer = begin(ctx).packed(vector).memory.pointer
    return lanewise(ctx, lambda index: call("ac::take", pointer, *vector.shape, index), indices, cost=4)


def _all_within(positions: Index, extents: Shape) -> str:
    return " && ".join(f"ac::within({position}, {max(n, 0)})" for position, n in zip(positions, extents, strict=True))


def _are_constants_within(offsets: tuple[Tile, ...], ends: Shape) -> bool:
    return all(each.constant is not None and 0 <= each.constant < end for each, end in zip(offsets, ends, strict=True))


def _indices(ctx: Ctx, offsets: tuple[Tile, ...]) -> Index:
    return tuple(ZERO if offset.constant == 0 else begin(ctx).cheap(offset).expr for offset in offsets)


class _Slice:
    def __init__(self, ctx: Ctx, offsets: tuple[Tile, ...], sizes: Shape, strides: Shape) -> None:
        self._ctx, self._sizes, self._strides = ctx, sizes, strides
        self._shape = ctx.op.args["tile"].shape
        self._ends = tuple(last + 1 for last in ops.last_offsets(self._shape, sizes, strides))
        self._offsets = _indices(ctx, offsets)
        self.surely_fits = _are_constants_within(offsets, self._ends)

    def position(self, index: Index) -> Index:
        triples = zip(self._offsets, index, self._strides, strict=True)
        return tuple(linear((offset, 1), (lane, stride)) for offset, lane, stride in triples)

    def for_each(self, move: Callable[[Index], str], before_partial: Callable[[], None] = lambda: None) -> None:
        """Writes the statement `move(index)` for each lane of the slice that is inside the tile."""
        function, op = begin(self._ctx), self._ctx.op
        fits = f"if (AC_LIKELY({_all_within(self._offsets, self._ends)}))"
        with contextlib.nullcontext() if self.surely_fits else function.block(fits):  # noqa: SIM117
            with function.each_lane(self._sizes, independent=0 not in self._strides) as index:
                function.code.line(move(index))
        if self.surely_fits:
            return
        with function.block("else"):
            site = Site("out-of-bounds", len(self._offsets), lambda _, offsets: faults.outside_tile(op, offsets))
            function.fail(site, *self._offsets)
            before_partial()
            with function.each_lane(self._sizes) as index:  # noqa: SIM117
                with function.block(f"if ({_all_within(self.position(index), self._shape)})"):
                    function.code.line(move(index))


@hook
def extract_slice(ctx: Ctx, tile: Tile, offsets: tuple[Tile, ...], sizes: Shape, strides: Shape) -> Tile:
    function, result, where = begin(ctx), ctx.op.result, _Slice(ctx, offsets, sizes, strides)
    if where.surely_fits:
        return define(ctx, tile.reindexed(result.shape, where.position))
    part = function.allocate(function.name_of(result, "part"), result.dtype, result.shape)
    where.for_each(
        lambda index: f"{part.at(index)} = {tile.at(where.position(index))};",
        lambda: function.assign(part, Tile(part.dtype, part.shape, lambda _: literal(0, part.dtype))),
    )
    return owned(ctx, result, part)


@hook
def extract_scalar(ctx: Ctx, tile: Tile, offsets: tuple[Tile, ...]) -> Tile:
    function, op = begin(ctx), ctx.op
    position = _indices(ctx, offsets)
    if _are_constants_within(offsets, tile.shape):
        return define(ctx, tile.reindexed((), lambda _: position))
    lane = function.allocate(function.name_of(op.result, "element"), tile.dtype, ())
    with function.block(f"if (AC_LIKELY({_all_within(position, tile.shape)}))"):
        function.code.line(f"{lane.expr} = {tile.at(position)};")
    with function.block("else"):
        function.fail(Site("out-of-bounds", len(position), lambda _, at: faults.outside_tile(op, at)), *position)
        function.code.line(f"{lane.expr} = {literal(0, tile.dtype)};")
    if not tile.layout:
        return lane

    def peek(*later: Expr) -> Expr:
        clamped = (call("ac::lesser<u64>", each, extent - 1) for each, extent in zip(later, tile.shape, strict=True))
        return tile.memory.at(tuple(clamped))

    return following(function.innermost_loop, lane, peek, offsets, loads=True)


@hook
def insert_slice(ctx: Ctx, tile: Tile, part: Tile, offsets: tuple[Tile, ...], strides: Shape) -> Tile:
    function, where = begin(ctx), _Slice(ctx, offsets, part.shape, strides)
    target = tile if tile.is_private else function.copy(tile, function.name_of(ctx.op.result))
    where.for_each(lambda index: f"{target.at(where.position(index))} = {part.at(index)};")
    return owned(ctx, ctx.op.result, target)


@hook
def concatenate(ctx: Ctx, first: Tile, second: Tile, axis: int) -> Tile:
    function, result = begin(ctx), ctx.op.result
    joined = function.allocate(function.name_of(result, "joined"), result.dtype, result.shape)
    with function.each_lane(result.shape[:axis], independent=True) as outer:
        for part, shift in ((first, ZERO), (second, Expr(str(first.shape[axis])))):
            with function.each_lane(part.shape[axis:], independent=True) as (along, *inner):
                place = joined.at((*outer, linear((shift, 1), (along, 1)), *inner))
                function.code.line(f"{place} = {part.read((*outer, along, *inner))};")
    function.work += result.size
    return owned(ctx, result, joined)


@hook
def flip(ctx: Ctx, tile: Tile, axis: int) -> Tile:
    def source(index: Index) -> Index:
        return (*index[:axis], infix(Expr(str(tile.shape[axis] - 1)), "-", index[axis]), *index[axis + 1 :])

    return define(ctx, tile.reindexed(tile.shape, source))
