"""Loops over strided tensors in memory, which a backend may take whole. Extents are run-time values.

An operand is a buffer and a layout: a base, then a stride for each axis. `layouts` holds those of all `sources`, one
after another. The result shares no memory with a source, except that `map_tensors` may write a source in place.
An operand that reaches outside its storage is `out-of-bounds`, and a hook may then leave the whole result unwritten.
`expected` and `tiling` are as in `each_element`.
"""

import functools
from collections.abc import Sequence
from typing import TypeVar

from ascendcore.diagnostics import require
from ascendcore.ir import Kind, Region, Runs, Shape, TileType, Value, Values, dtypes, inline, op, region
from ascendcore.ops._rules import INDEX, require_kind, require_type
from ascendcore.ops._tiling import Patch, each_origin, even_part, steps, tile_for
from ascendcore.ops.arithmetic import Num
from ascendcore.ops.conversion import cast
from ascendcore.ops.elementwise import apply, where
from ascendcore.ops.memory import load, pointee, store
from ascendcore.ops.reduce import identity, reduce
from ascendcore.ops.scan import scan
from ascendcore.ops.shape import broadcast, full, reshape
from ascendcore.ops.tensors import each_element, reduce_elements, require_scalar_code

T = TypeVar("T")

_RANKED_AT_ONCE = 256


def split_layouts(layouts: Sequence[T], rank: int) -> list[Sequence[T]]:
    """One layout for each source."""
    return [layouts[first : first + rank + 1] for first in range(0, len(layouts), rank + 1)]


def offset_at(layout: Sequence[Value], position: Sequence[Value]) -> Value:
    base, *strides = layout
    terms = (apply("mul", *pair) for pair in zip(position, strides, strict=True))
    return functools.reduce(functools.partial(apply, "add"), terms, base)


def _check_operands(extents: Values, expected: Shape, sources: Values, layouts: Values, layout: Values) -> None:
    rank = len(extents)
    fits = rank == len(expected) == len(layout) - 1 and len(layouts) == len(sources) * (rank + 1)
    require(rank and fits, "each operand needs a base, and a stride for each extent")
    require_type("each extent and stride", INDEX, *extents, *layouts, *layout)


def _check_element(element: Region, rank: int, sources: Values, buffer: Value) -> None:
    wanted = [*[INDEX] * rank, *(TileType(pointee(source)) for source in sources)]
    require(
        [param.type for param in element.params] == wanted, "`element` takes a position, then each source's element"
    )
    require([result.type for result in element.results] == [TileType(pointee(buffer))], "an element has the wrong type")
    require(not any(step.spec.effects.writes for step in element.ops), "`element` cannot write to memory")
    require_scalar_code(element)


def _element_at(position: Values, sources: Values, layouts: Values, element: Region) -> Values:
    operands = zip(sources, split_layouts(layouts, len(position)), strict=True)
    return inline(element, *position, *(load(source, offset_at(each, position)) for source, each in operands))


@op(reads=("sources",), writes=("buffer",), observable=True)
def map_tensors(
    extents: Values, expected: Shape, sources: Values, layouts: Values, element: Region, buffer: Value, layout: Values,
    tiling: Shape = (),
) -> None:  # fmt: skip
    """Stores `element(*p, *(source[p] for source in sources))` at each position `p` below `extents`, in any order.

    `element` is scalar code with no control flow. It may load, but not from what the op writes.
    """
    _check_operands(extents, expected, sources, layouts, layout)
    _check_element(element, len(extents), sources, buffer)


@map_tensors.default
def _store_each(
    extents: Values, expected: Shape, sources: Values, layouts: Values, element: Region, buffer: Value, layout: Values,
    tiling: Shape = (),
) -> None:  # fmt: skip
    def body(*position: Value) -> Values:
        store(buffer, offset_at(layout, position), *_element_at(position, sources, layouts, element))
        return ()

    each_element(extents, expected, region(body, *[INDEX] * len(extents), runs=Runs.REPEATEDLY), tiling)


@op(reads=("sources",), writes=("buffer",), observable=True)
def reduce_tensors(
    fn: str, axis: int, extents: Values, expected: Shape, sources: Values, layouts: Values, element: Region,
    buffer: Value, layout: Values, tiling: Shape = (),
) -> None:  # fmt: skip
    """Stores the `reduce` along `axis` of the elements that `map_tensors` would give, with the extent 1 there.

    `fn` is "add", "mul", "min" or "max". The elements are integers, float32 or float64.
    """
    map_tensors.type_rule(extents, expected, sources, layouts, element, buffer, layout)
    require(fn in ("add", "mul", "min", "max"), f"a tensor cannot be reduced by {fn!r}")
    require(not pointee(buffer).is_narrow_float, f"{pointee(buffer)} must be reduced as float32")
    reduce.type_rule(fn, Value(TileType(pointee(buffer), expected)), axis)


@reduce_tensors.default
def _reduce_each(
    fn: str, axis: int, extents: Values, expected: Shape, sources: Values, layouts: Values, element: Region,
    buffer: Value, layout: Values, tiling: Shape = (),
) -> None:  # fmt: skip
    loading = region(
        lambda *position: _element_at(position, sources, layouts, element),
        *[INDEX] * len(extents),
        runs=Runs.REPEATEDLY,
    )
    reduce_elements(fn, axis, extents, expected, loading, buffer, layout[0], layout[1:], tiling)


@op(reads=("source",), writes=("buffer",), observable=True)
def scan_tensor(
    fn: str, extents: Values, expected: Shape, source: Value, source_layout: Values, buffer: Value, layout: Values
) -> None:
    """Stores the `scan` of `source` by "add" or "mul" along its last axis. It holds integers, float32 or float64."""
    _check_operands(extents, expected, (source,), source_layout, layout)
    require(fn in ("add", "mul"), f"a tensor cannot be scanned by {fn!r}")
    require(not pointee(buffer).is_narrow_float, f"{pointee(buffer)} must be scanned as float32")
    require_type("the result", source.type, buffer)
    scan.type_rule(fn, Value(TileType(pointee(source), (1,))), 0)


@scan_tensor.default
def _scan_tiles(
    fn: str, extents: Values, expected: Shape, source: Value, source_layout: Values, buffer: Value, layout: Values
) -> None:
    tile, last, dtype = tile_for(expected), len(extents) - 1, pointee(source)
    column = (*tile[:-1], 1)

    def visit(origin: Values) -> None:
        def trip(start: Value, before: Value) -> Values:
            patch = Patch((*origin, start), tile, extents)
            lanes = load(
                source, *patch.access(source_layout[0], source_layout[1:]), full(identity(fn, dtype), dtype, tile)
            )
            offsets, mask = patch.access(layout[0], layout[1:])
            store(buffer, offsets, apply(fn, before, scan(fn, lanes, last)), mask)
            return (apply(fn, before, reshape(reduce(fn, lanes, last), column)),)

        steps(extents[-1], tile[-1], trip, full(identity(fn, dtype), dtype, column))

    each_origin(extents[:-1], tile[:-1], visit)


@op(reads=("source",), writes=("buffer",), observable=True)
def argsort_tensor(
    descending: bool, count: Value, extents: Values, expected: Shape, source: Value, source_layout: Values,
    buffer: Value, layout: Values,
) -> None:  # fmt: skip
    """Stores, as int32, the first `count` of the positions that sort `source` along its last axis.

    `count` is at most that axis's extent. Equal elements keep their order, and NaN counts as the greatest.
    It holds integers, float32 or float64.
    """
    _check_operands(extents, expected, (source,), source_layout, layout)
    require_type("the count", INDEX, count)
    require_kind("a sort", Value(TileType(pointee(source))), Kind.NUMBER)
    require(not pointee(source).is_narrow_float, f"{pointee(source)} must be sorted as float32")
    require(pointee(buffer) is dtypes.int32, f"the positions are int32, not {pointee(buffer)}")


@argsort_tensor.default
def _count_predecessors(
    descending: bool, count: Value, extents: Values, expected: Shape, source: Value, source_layout: Values,
    buffer: Value, layout: Values,
) -> None:  # fmt: skip
    """The place of an element is the number of elements that come before it. This needs no memory, and n * n steps."""
    length, width = extents[-1], even_part(expected[-1], _RANKED_AT_ONCE)

    def visit(line: Values) -> None:
        def part(start: Value) -> tuple[Num, Num, Value]:
            patch = Patch((start,), (width,), (length,))
            offsets, live = patch.access(offset_at(source_layout[:-1], line), source_layout[-1:])
            keys = load(source, offsets, live, full(0, pointee(source), (width,)))
            return Num(keys), Num(broadcast(patch.position(0), (width,))), live

        def place(start: Value) -> Values:
            keys, positions, live = part(start)
            ours, here = (Num(reshape(each.value, (width, 1))) for each in (keys, positions))

            def add_predecessors(other: Value, total: Value) -> Values:
                theirs, there, present = part(other)
                low, high = (ours, theirs) if descending else (theirs, ours)
                is_before = _is_less(low, high) | (~_is_less(high, low) & (there < here))
                return (((is_before & present).to(dtypes.int64).reduce("add", 1) + total).value,)

            (places,) = steps(length, width, add_predecessors, full(0, dtypes.int64, (width,)))
            live = apply("and", live, apply("lt", places, count))
            offsets = offset_at(layout, (*line, where(live, places, 0)))
            store(buffer, offsets, cast(positions.value, dtypes.int32), live)
            return ()

        steps(length, width, place)

    each_origin(extents[:-1], (1,) * (len(extents) - 1), visit)


def _is_less(a: Num, b: Num) -> Num:
    return (a < b) | (b.ne(b) & a.eq(a))
