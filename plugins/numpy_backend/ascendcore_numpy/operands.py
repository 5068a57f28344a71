"""The operands of the ops on whole tensors, as strided views whose first axis is the programs."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascendcore.backend import faults
from ascendcore.ir import Value
from ascendcore_numpy.batch import Array, Arrays, BoundBuffer, Ctx, pick

_WORTH_A_CALL = 1 << 12  # with this many elements, a call for each program costs less than gathering them


class Operand(NamedTuple):
    """As a hook receives it."""

    value: Value
    buffer: Array
    layout: Sequence[Array]
    extents: Sequence[Array]


class View:
    """One operand for some programs. An axis along which it repeats has the extent 1."""

    def __init__(self, memory: BoundBuffer, bases: list[int], extents: list[int], strides: list[int]) -> None:
        storage = memory.storage
        first, pitch = bases[0], bases[-1] - bases[max(0, len(bases) - 2)]
        count, self._rows = len(bases) if pitch else 1, None
        if bases != (list(range(first, first + pitch * count, pitch)) if pitch else [first] * len(bases)):
            first, pitch = min(bases), 1
            count, self._rows = max(bases) - first + 1, np.array(bases) - first
        shape = count, *(extent if stride else min(extent, 1) for extent, stride in zip(extents, strides, strict=True))
        if 0 in shape:
            self._memory, self._rows = np.empty((1, *shape[1:]), storage.dtype), None
        else:
            size = storage.itemsize
            steps = [step * size for step in (pitch, *strides)]
            self._memory = np.ndarray(
                shape, storage.dtype, storage.view(np.uint8), (first - memory.buffer.start) * size, steps
            )

    @property
    def is_costly(self) -> bool:
        """Whether reading it copies much."""
        return self._rows is not None and self._memory[0].size >= _WORTH_A_CALL

    def read(self) -> Array:
        return self._memory if self._rows is None else self._memory[self._rows]

    def write(self, values: Array, block: tuple[slice, ...] | None = None) -> None:
        """Of the positions that share an element, the last wins."""
        cuts: list[Array | slice] = list(block or (slice(None),) * values.ndim)
        for axis, extent in enumerate(self._memory.shape):
            if extent == 1:
                cuts[axis], values = slice(None), values[(slice(None),) * axis + (slice(-1, None),)]
        if self._rows is not None:
            cuts[0] = self._rows[cuts[0]]
        self._memory[tuple(cuts)] = values


def pieces(ctx: Ctx, extents: Arrays, *operands: Operand) -> Iterator[tuple[slice, list[int], list[View]]]:
    """Runs of programs that differ only in their bases, each with its extents and views. The last operand is written.

    A program is left out if it has nothing to write, or if an operand faults.
    """
    scalars = (array for each in operands for array in (each.buffer, *each.layout[1:], *each.extents))
    varying = [array[1:] != array[:-1] for array in scalars if len(array) > 1]
    cuts = (np.flatnonzero(np.logical_or.reduce(varying)) + 1).tolist() if varying else []
    pending = list(itertools.starmap(slice, itertools.pairwise((0, *cuts, len(ctx.state)))))[::-1]
    while pending:
        rows = pending.pop()
        if not all(_at(operands[-1].extents, rows)):
            continue
        views = [_view(ctx, each, rows, is_written=each is operands[-1]) for each in operands]
        usable = [view for view in views if view and not view.is_costly]
        if len(usable) == len(views):
            yield rows, _at(extents, rows), usable
        elif rows.stop - rows.start > 1:
            pending += (slice(row, row + 1) for row in reversed(range(rows.start, rows.stop)))


def _at(extents: Sequence[Array], rows: slice) -> list[int]:
    return [max(0, each.item(rows.start if len(each) > 1 else 0)) for each in extents]


def _view(ctx: Ctx, operand: Operand, rows: slice, *, is_written: bool) -> View | None:
    """None if it faults, which is reported once `rows` is a single program."""
    number, *strides = (each.item(rows.start if len(each) > 1 else 0) for each in (operand.buffer, *operand.layout[1:]))
    assert operand.value.dtype.pointee
    memory, extents = ctx.state.run.memory(number, operand.value.dtype.pointee), _at(operand.extents, rows)
    buffer, bases = memory.buffer, pick(operand.layout[0], rows).tolist()
    lowest, highest = min(bases), max(bases)
    for extent, stride in zip(extents, strides, strict=True):
        reach = (extent - 1) * stride
        lowest, highest = (lowest + reach, highest) if reach < 0 else (lowest, highest + reach)
    if is_written and not buffer.writable:
        fault = faults.read_only(ctx.op, buffer)
    elif all(extents) and not buffer.start <= lowest <= highest < buffer.stop:
        fault = faults.outside_operand(ctx.op, buffer, lowest if lowest < buffer.start else highest, is_written)
    else:
        return View(memory, bases, extents, strides)
    if rows.stop - rows.start == 1:
        ctx.state.report(fault, rows.start)
    return None
