"""Maps, reductions, scans and sorts of whole tensors, each as one nest of loops."""

import functools
from collections.abc import Callable

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore.ir import Shape, dtypes
from ascendcore_codegen.cpp.elementwise import binary_lane
from ascendcore_codegen.cpp.function import Ctx, hook
from ascendcore_codegen.cpp.operands import ONE, Sweep, Tiles
from ascendcore_codegen.cpp.syntax import Expr, call, infix, literal, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

# Sums are grouped by this constant and not by the CPU's vectors, so they are the same on every machine.
_MAX_PARTIALS = 64
_SHORT_LINE = 8
_SORTING_COST = 32


def _element(sweep: Sweep, sources: Tiles, layouts: Tiles, element: Block) -> Callable[[Index], Expr]:
    """Writes the statements for the element at an index, and gives its expression."""
    rank = len(sweep.extents)
    memories = [sweep.operand(*pair) for pair in zip(sources, ops.split_layouts(layouts, rank), strict=True)]
    types = [param.dtype for param in element.region.params[rank:]]
    tensors = [Tile.stored(dtype, (), memory) for dtype, memory in zip(types, memories, strict=True)]
    inner = element.rebound(sweep.function, sweep.parameter)

    def at(index: Index) -> Expr:
        position = (Tile.scalar(dtypes.int64, call("i64", each)) for each in index)
        loaded = (sweep.function.copy(Tile.scalar(each.dtype, each.read(index)), "x") for each in tensors)
        return inner(*position, *loaded)[0].expr  # type: ignore[no-any-return]

    return at


def _cost(sources: Tiles, element: Block) -> int:
    return 1 + (len(sources) + len(element.region.ops)) // 4


@hook
def map_tensors(
    ctx: Ctx, extents: Tiles, expected: Shape, sources: Tiles, layouts: Tiles, element: Block, buffer: Tile,
    layout: Tiles,
) -> None:  # fmt: skip
    sweep = Sweep(ctx, extents, expected)
    value, target = _element(sweep, sources, layouts, element), sweep.operand(buffer, layout)
    with (
        sweep.body(),
        sweep.in_parts(sweep.axes, _cost(sources, element)) as bounds,
        sweep.loops(sweep.axes, bounds, independent=True) as index,
    ):
        sweep.function.code.line(f"{target.at(index)} = {value(index)};")


@hook
def reduce_tensors(
    ctx: Ctx, fn: str, axis: int, extents: Tiles, expected: Shape, sources: Tiles, layouts: Tiles, element: Block,
    buffer: Tile, layout: Tiles,
) -> None:  # fmt: skip
    sweep, dtype = Sweep(ctx, extents, expected), element.region.results[0].dtype
    value = _element(sweep, sources, layouts, element)
    target = sweep.operand(buffer, layout, [ONE if k == axis else each for k, each in enumerate(sweep.extents)])
    function, start = sweep.function, literal(ops.identity(fn, dtype), dtype)
    combine, code = functools.partial(binary_lane, fn, dtype), function.code
    split = sweep.axes.index(axis)
    outer, inner = sweep.axes[:split], sweep.axes[split + 1 :]

    def along_line(index: Index) -> Expr:
        """Keeps partial results side by side, since the compiler may not reorder float arithmetic to vectorise it."""
        likely, extent = expected[axis] or _MAX_PARTIALS, sweep.extents[axis].expr
        count = 1 if likely <= _SHORT_LINE else min(_MAX_PARTIALS, 1 << likely.bit_length() - 1)
        name, element_type = code.fresh("partial"), type_name(dtype)
        code.line(f"{element_type} {name}[{count}];")
        with function.loop(0, count) as k:
            code.line(f"{name}[{k}] = {start};")
        with function.loop(0, extent, count) as first:
            lanes = call("ac::lesser<i64>", count, infix(extent, "-", first))
            with function.loop(0, lanes, independent=True) as k:
                lane = value((*index[:axis], infix(first, "+", k), *index[axis + 1 :]))
                code.line(f"{name}[{k}] = {combine(Expr(f'{name}[{k}]'), lane)};")
        folding = f"[]({element_type} a, {element_type} b) {{ return {combine(Expr('a'), Expr('b'))}; }}"
        return call("ac::fold", name, folding)

    with (
        sweep.body(),
        sweep.in_parts([*outer, *inner], _cost(sources, element)) as bounds,
        sweep.loops(outer, bounds) as line,
    ):
        if not inner:
            code.line(f"{target.at(line)} = {along_line(line)};")
            return
        with sweep.loops(inner, bounds, line, independent=True) as index:  # the later axes fill the vectors
            code.line(f"{target.at(index)} = {start};")
        with sweep.loops([axis, *inner], bounds, line, independent=True) as index:
            total = target.at((*index[:axis], line[axis], *index[axis + 1 :]))
            code.line(f"{total} = {combine(total, value(index))};")


@hook
def scan_tensor(
    ctx: Ctx, fn: str, extents: Tiles, expected: Shape, source: Tile, source_layout: Tiles, buffer: Tile, layout: Tiles
) -> None:
    sweep, dtype, (*outer, last) = (
        Sweep(ctx, extents, expected),
        ctx.op.args["buffer"].dtype.pointee,
        range(len(extents)),
    )
    lines, target, function = sweep.operand(source, source_layout), sweep.operand(buffer, layout), sweep.function
    with sweep.body(), sweep.in_parts(outer, 1) as bounds, sweep.loops(outer, bounds) as line:
        total = function.allocate("total", dtype, ()).expr
        function.code.line(f"{total} = {literal(ops.identity(fn, dtype), dtype)};")
        with sweep.loops([last], bounds, line) as index:
            function.code.line(f"{target.at(index)} = {total} = {binary_lane(fn, dtype, total, lines.at(index))};")


@hook
def argsort_tensor(
    ctx: Ctx, descending: bool, count: Tile, extents: Tiles, expected: Shape, source: Tile, source_layout: Tiles,
    buffer: Tile, layout: Tiles,
) -> None:  # fmt: skip
    sweep, outer = Sweep(ctx, extents, expected), range(len(extents) - 1)
    wanted, lines = sweep.parameter(count, "count"), sweep.operand(source, source_layout)
    target = sweep.operand(buffer, layout, [*sweep.extents[:-1], wanted])
    with sweep.body(), sweep.in_parts(outer, _SORTING_COST) as bounds, sweep.loops(outer, bounds) as line:
        given = f"&{lines.at(line)}", lines.strides[-1], sweep.extents[-1].expr
        name = f"ac::argsort<{literal(descending, dtypes.bool_)}>"
        sweep.function.code.line(f"{call(name, *given, f'&{target.at(line)}', target.strides[-1], wanted.expr)};")
