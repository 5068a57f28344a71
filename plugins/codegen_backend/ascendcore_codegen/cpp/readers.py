"""Which tiles are read by ops that want them in memory, and not lane by lane."""

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Shape, Value

_FEW_ROWS = 6  # with no more rows than one block has, each row of `rhs` is read once and packing it gains nothing
_SHORT_LINE = 16  # as in windows.hpp


def has_short_lines(shape: Shape) -> bool:
    """Only in a packed tile can a vector span several of them."""
    return len(shape) > 1 and shape[-1] < _SHORT_LINE


def regroups(shape: Shape, other: Shape) -> bool:
    """Whether a reshape does more than add or drop axes of extent 1."""
    return [n for n in shape if n > 1] != [n for n in other if n > 1]


def _wanted_packed(op: Op) -> Value | None:
    if op.spec is ops.dot:
        lhs, rhs = op.args["lhs"], op.args["rhs"]
        return rhs if rhs.dtype is op.result.dtype and lhs.shape[-2] > _FEW_ROWS else None
    if op.spec is ops.reshape and (tile := op.args["tile"]).rank > 1:
        return tile if regroups(tile.shape, op.result.shape) else None
    return None


@attrs.frozen
class Readers:
    factors: set[Value] = attrs.field(factory=set)
    packed: set[Value] = attrs.field(factory=set)
    in_memory: set[Value] = attrs.field(factory=set)
    """Those two, the operands of other such ops, and what is cast to any of them."""

    @classmethod
    def of(cls, kernel: Kernel) -> "Readers":
        readers, taken = cls(), set[Value]()
        for op in reversed(list(kernel.body.walk())):
            if op.spec in (ops.dot, ops.permute, ops.take) or (op.spec is ops.cast and op.result in readers.in_memory):
                readers.in_memory.update(op.operands)
            if op.spec is ops.dot:
                readers.factors.update((op.args["lhs"], op.args["rhs"]))
            if op.spec is ops.take:  # not read where it lies: a copy fetches it in order, and `take` at random
                taken.add(op.args["vector"])
            if taken.isdisjoint(op.results) and (tile := _wanted_packed(op)):
                readers.packed.add(tile)
                readers.in_memory.add(tile)
        return readers
