"""Maps, reductions, scans and sorts of whole tensors. Each scalar op of an element is one call of NumPy for a block."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, Arrays, Batch, Ctx, hook, on_rows, pick
from ascendcore_numpy.elementwise import UFUNCS
from ascendcore_numpy.operands import Operand, View, pieces

_CACHED_ELEMENTS = 1 << 16
_ONE = np.ones(1, np.int64)
_BROADCASTING = frozenset({ops.unary, ops.binary, ops.compare, ops.select, ops.cast, ops.bitcast, ops.load, ops.check})
"""The ops whose hooks take arrays of any rank for a scalar."""

_Block = tuple[slice, ...]


def _blocks(shape: Sequence[int], whole: int | None) -> Iterator[_Block]:
    """Parts that stay in the cache. The axis `whole` is never cut."""
    room = _CACHED_ELEMENTS if whole is None else _CACHED_ELEMENTS // max(1, shape[whole])
    cuts = []
    for axis, extent in reversed(list(enumerate(shape))):
        step = max(1, extent if axis == whole else min(room, extent))
        room //= 1 if axis == whole else step
        cuts.append([slice(first, min(first + step, extent)) for first in range(0, extent, step)] or [slice(0, 0)])
    return itertools.product(*reversed(cuts))


def _part(array: Array, block: _Block) -> Array:
    return array[tuple(cut if extent > 1 else slice(None) for cut, extent in zip(block, array.shape, strict=True))]


def _shape(block: _Block) -> Shape:
    return tuple(cut.stop - cut.start for cut in block)


def _positions(block: _Block, axis: int) -> Array:
    return np.arange(block[axis].start, block[axis].stop).reshape([-1 if k == axis else 1 for k in range(len(block))])


def _elements(ctx: Ctx, element: Block, first_row: int, block: _Block, sources: list[Array]) -> Array:
    """The values of `element` in one block, as an array that broadcasts to it."""
    rows, shape, batch = slice(first_row + block[0].start, first_row + block[0].stop), _shape(block), ctx.state
    is_used = ctx.walker.liveness.is_used
    axes = enumerate(element.region.params[: len(block) - 1], 1)
    positions = [_positions(block, axis) if is_used(param) else _ONE for axis, param in axes]
    arguments = [*positions, *(_part(source, block) for source in sources)]
    if ctx.walker.is_watched or not _BROADCASTING.issuperset(op.spec for op in element.region.ops):
        owners = np.arange(rows.start, rows.stop).repeat(np.prod(shape[1:]))  # each element stands in for a program
        (flat,) = on_rows(element, batch, owners)(*(np.broadcast_to(each, shape).ravel() for each in arguments))
        return np.broadcast_to(flat, len(owners)).reshape(shape)
    column = (-1, *(1,) * (len(block) - 1))
    bound = element.rebound(
        Batch(batch.run, batch.programs[rows], shape[1:]), lambda array: pick(array, rows).reshape(column)
    )
    values: Array = bound(*arguments)[0]
    return values


def _each_block(
    ctx: Ctx, extents: Arrays, sources: Arrays, layouts: Arrays, element: Block, target: Operand, whole: int | None
) -> Iterator[tuple[_Block, Array, View]]:
    """Each block with its elements, and the view to write."""
    given = zip(ctx.op.args["sources"], sources, ops.split_layouts(layouts, len(extents)), strict=True)
    for rows, sizes, (*views, written) in pieces(ctx, extents, *(Operand(*each, extents) for each in given), target):
        arrays = [view.read() for view in views]
        for block in _blocks((rows.stop - rows.start, *sizes), whole):
            if all(shape := _shape(block)):
                yield block, _elements(ctx, element, rows.start, block, arrays), written
            else:
                yield block, np.empty(shape, element.region.results[0].dtype.numpy), written


@hook
def map_tensors(
    ctx: Ctx, extents: Arrays, sources: Arrays, layouts: Arrays, element: Block, buffer: Array, layout: Arrays
) -> None:
    target = Operand(ctx.op.args["buffer"], buffer, layout, extents)
    for block, values, view in _each_block(ctx, extents, sources, layouts, element, target, None):
        view.write(values, block)


@hook
def reduce_tensors(
    ctx: Ctx, fn: str, axis: int, extents: Arrays, sources: Arrays, layouts: Arrays, element: Block, buffer: Array,
    layout: Arrays,
) -> None:  # fmt: skip
    target = Operand(ctx.op.args["buffer"], buffer, layout, (*extents[:axis], _ONE, *extents[axis + 1 :]))
    start, whole = ops.identity(fn, element.region.results[0].dtype), axis + 1
    for block, values, view in _each_block(ctx, extents, sources, layouts, element, target, whole):
        lines = np.broadcast_to(values, _shape(block))
        totals = UFUNCS[fn].reduce(lines, whole, lines.dtype, keepdims=True, initial=start)
        view.write(totals, block)


def _lines(
    ctx: Ctx, extents: Arrays, source: Array, layout: Arrays, target: Operand
) -> Iterator[tuple[Array, int, View]]:
    """The source, how long the lines of the result are, and the view to write."""
    operand = Operand(ctx.op.args["source"], source, layout, extents)
    for _, (length, count), (read, written) in pieces(ctx, (extents[-1], target.extents[-1]), operand, target):
        lines = read.read()
        yield np.broadcast_to(lines, (*lines.shape[:-1], length)), count, written


@hook
def scan_tensor(
    ctx: Ctx, fn: str, extents: Arrays, source: Array, source_layout: Arrays, buffer: Array, layout: Arrays
) -> None:
    target = Operand(ctx.op.args["buffer"], buffer, layout, extents)
    for lines, _, view in _lines(ctx, extents, source, source_layout, target):
        view.write(UFUNCS[fn].accumulate(lines, -1, lines.dtype))


@hook
def argsort_tensor(
    ctx: Ctx, descending: bool, count: Array, extents: Arrays, source: Array, source_layout: Arrays, buffer: Array,
    layout: Arrays,
) -> None:  # fmt: skip
    target = Operand(ctx.op.args["buffer"], buffer, layout, (*extents[:-1], count))
    for lines, wanted, view in _lines(ctx, extents, source, source_layout, target):
        if descending:  # sorted from the back, so that equal elements are in order once the result is reversed
            view.write(lines.shape[-1] - 1 - lines[..., ::-1].argsort(kind="stable")[..., : -wanted - 1 : -1])
        else:
            view.write(lines.argsort(kind="stable")[..., :wanted])
