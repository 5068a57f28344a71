"""Tiles as the device's memory planner sees them: a size, a memory and a lifetime."""

import enum
import itertools
import math
from collections.abc import Mapping, Sequence

import attrs

from ascendcore.diagnostics import Location
from ascendcore.ir import DType, Shape

_BLOCK_BYTES = 32


class Plan(enum.Enum):
    """The two ends of what the device's compiler may do."""

    TIGHT = enum.auto()
    """One buffer for each tile, masks as bits, and nothing kept that can be computed from lane numbers."""
    ROOMY = enum.auto()
    """Two buffers for each tile that is copied in or out, masks as bytes, and rows padded to 32 bytes."""


@attrs.define(eq=False)
class Tile:
    name: str
    """The variable that holds it, or else the op that makes it."""
    dtype: DType
    shape: Shape
    location: Location
    space: str
    plan: Plan
    first: int
    last: int
    """It is alive from `first` to `last`, both included, in an order of the kernel's ops."""
    copies: int = 1

    def bytes(self, resized: Mapping[int, int] | None = None) -> int:
        """Its size, or what that would be if some extents were others."""
        *outer, row = [(resized or {}).get(extent, extent) for extent in self.shape if extent > 1] or [1]
        if self.plan is Plan.TIGHT:
            return _in_blocks(math.prod(outer) * row * self.dtype.bits) * self.copies
        return math.prod(outer) * _in_blocks(row * 8 * self.dtype.size) * self.copies


def _in_blocks(bits: int) -> int:
    return -(-bits // (8 * _BLOCK_BYTES)) * _BLOCK_BYTES


def peak(tiles: Sequence[Tile], resized: Mapping[int, int] | None = None) -> tuple[int, int]:
    """The most bytes that are alive at once, and the first time at which they are."""
    sized = [(tile, tile.bytes(resized)) for tile in tiles]
    changes = sorted(change for tile, size in sized for change in ((tile.first, size), (tile.last + 1, -size)))
    totals = itertools.accumulate(size for _, size in changes)
    return max(zip(totals, (time for time, _ in changes), strict=True), key=lambda pair: pair[0], default=(0, 0))
