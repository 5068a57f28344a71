import functools
from collections.abc import Callable

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore_codegen.cpp.control import assign_together
from ascendcore_codegen.cpp.elementwise import binary_lane
from ascendcore_codegen.cpp.function import Ctx, Function, begin, hook, owned
from ascendcore_codegen.cpp.syntax import ZERO, Expr, literal, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile, lanes_at

# Sums are grouped by this constant and not by the CPU's vectors, so they are the same on every machine.
_MAX_PARTIALS = 64

_WITHOUT_NAN = {"fmin": "lesser", "fmax": "greater"}


def _with(index: Index, axis: int, position: Expr) -> Index:
    return (*index[:axis], position, *index[axis:])


@hook
def reduce(ctx: Ctx, fn: str, tile: Tile, axis: int) -> Tile:
    function, result = begin(ctx), ctx.op.result
    total = function.allocate(function.name_of(result, "total"), result.dtype, result.shape)
    start = literal(ops.identity(fn, tile.dtype), tile.dtype)
    combine = functools.partial(binary_lane, _WITHOUT_NAN.get(fn, fn), tile.dtype)
    if max(tile.shape[axis + 1 :], default=1) > 1:  # the later axes fill the vectors
        function.assign(total, Tile(total.dtype, total.shape, lambda _: start))
        with function.each_lane(tile.shape, independent=True) as index:
            target = total.at(index[:axis] + index[axis + 1 :])
            function.code.line(f"{target} = {combine(target, tile.read(index))};")
    else:
        with function.each_lane(total.shape) as index:
            line = tile.reindexed(tile.shape[axis : axis + 1], lambda lane: _with(index, axis, *lane))
            function.code.line(f"{total.at(index)} = {_reduce_line(function, line, start, combine)};")
    return owned(ctx, result, total)


def _reduce_line(function: Function, line: Tile, start: Expr, combine: Callable[[Expr, Expr], Expr]) -> str:
    """Keeps partial results side by side, since the compiler may not reorder float arithmetic to vectorise it."""
    (extent,) = line.shape
    count = min(_MAX_PARTIALS, 1 << extent.bit_length() - 1)
    whole = extent - extent % count
    name = function.code.fresh("partial")
    function.code.line(f"{type_name(line.dtype)} {name}[{count}];")

    def accumulate(target: Expr, lane: Expr) -> None:
        function.code.line(f"{target} = {combine(target, lane)};")

    with function.loop(0, count) as k:
        function.code.line(f"{name}[{k}] = {start};")
    with function.in_strips(whole, count, line.cost) as (lane, k):
        accumulate(Expr(f"{name}[{k}]"), line.at((lane,)))
    if whole < extent:
        with function.loop(whole, extent, independent=True) as k:
            accumulate(Expr(f"{name}[{k} - {whole}]"), line.at((k,)))
    element = type_name(line.dtype)
    return f"ac::fold({name}, []({element} a, {element} b) {{ return {combine(Expr('a'), Expr('b'))}; }})"


@hook
def reduce_with(ctx: Ctx, tiles: tuple[Tile, ...], axis: int, combine: Block) -> tuple[Tile, ...]:
    function, results = begin(ctx), ctx.op.results
    totals = [function.allocate(function.name_of(result, "total"), result.dtype, result.shape) for result in results]
    with function.each_lane(totals[0].shape) as index:
        so_far = lanes_at(totals, index)
        for total, tile in zip(so_far, tiles, strict=True):
            function.code.line(f"{total.expr} = {tile.at(_with(index, axis, ZERO))};")
        with function.loop(1, tiles[0].shape[axis]) as k:
            lanes = [function.copy(lane, "next") for lane in lanes_at(tiles, _with(index, axis, k))]
            assign_together(function, so_far, combine(*so_far, *lanes))
    function.work += ctx.op.args["tiles"][0].size
    return tuple(totals)


@hook
def histogram(ctx: Ctx, vector: Tile, bins: int) -> Tile:
    function, result = begin(ctx), ctx.op.result
    counts = function.copy(Tile(result.dtype, result.shape, lambda _: ZERO), function.name_of(result, "counts"))
    with function.each_lane(vector.shape) as index, function.block():
        value = function.declare("value", vector.dtype, vector.at(index))
        function.code.line(f"if (ac::within({value}, {bins})) ++{counts.at((value,))};")
    return owned(ctx, result, counts)
