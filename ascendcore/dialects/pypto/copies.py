"""Knows which tensors have missed a write.

Where control flow joins, and in some in-place reshapes, a copy stands for another tensor. A write to one of the two
does not reach the other. That is harmless unless the other is read afterwards.
"""

import collections

import attrs

from ascendcore.dialects.pypto.symbolic import Size
from ascendcore.frontend import Cell
from ascendcore.ir import Value
from ascendcore.ir.builder import OpenRegion, current

STALE = (
    "this tensor is written under one name and read under another, and one of the two is a copy here, as it is "
    "after a run-time `if` or loop rebinds it, or in an in-place reshape of a part"
)
STALE_HINT = "write to it and read it under one name, or take a pypto.clone if they are meant to differ"


@attrs.frozen(eq=False)
class Memory:
    """That of one tensor and its true aliases."""

    origins: frozenset[Value]
    """The tensors that it may stand for, itself included."""
    missed: Cell[Size]
    """Not 0 once it has missed a write. As a cell it follows control flow, so it may be known only at run time."""

    @property
    def may_be_stale(self) -> bool:
        return not isinstance(missed := self.missed.peek(), int) or missed != 0


class Memories:
    def __init__(self) -> None:
        self._by_origin: dict[Value, list[tuple[Memory, OpenRegion]]] = collections.defaultdict(list)

    def new(self, origins: frozenset[Value], missed: Size = 0) -> Memory:
        memory = Memory(origins, Cell(missed))
        for origin in origins:
            self._by_origin[origin].append((memory, current().open_region))
        return memory

    def write(self, written: Memory) -> None:
        for origin in written.origins:
            for other, home in self._by_origin[origin]:
                if other is not written and current().is_open(home):
                    other.missed.set(1)
