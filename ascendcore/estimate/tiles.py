"""Tiles as the device's memory planner sees them: a size, a memory and a lifetime."""

import enum
import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import attrs

from ascendcore.diagnostics import Location
from ascendcore.ir import DType, Shape

BLOCK_BYTES = 32


class Plan(enum.Enum):
    """The compiler's tries. A kernel is at risk if only the last one fits."""

    TIGHT = enum.auto()
    """The last: one buffer for each tile, and no more moved out of loops than the front end moves."""
    ROOMY = enum.auto()
    """The first: with code motion, and two buffers for each tile that a loop copies in or out."""


class Padding(enum.IntEnum):
    """What must start on a block of 32 bytes."""

    TILE = enum.auto()
    ROW = enum.auto()
    LANE = enum.auto()


@attrs.define(eq=False)
class Tile:
    name: str
    """The variable that holds it, or else the op that makes it."""
    dtype: DType
    shape: Shape
    location: Location
    space: str = "UB"
    padding: Padding = Padding.TILE
    first: int = 0
    last: int = 0
    """It is alive from `first` to `last`, both included, in an order of the kernel's ops."""
    copies: int = 1
    is_scratch: bool = False
    share: Fraction = Fraction(1)
    """Lanes in memory for each lane of `shape`. Scratch has the shape of the tile that it grows with."""

    def bytes(self, resized: Mapping[int, int] | None = None) -> int:
        """Its size, or what that would be if some extents were others."""
        shape = [resized.get(extent, extent) for extent in self.shape] if resized else self.shape
        lanes = math.prod(shape)
        lanes = lanes if self.share == 1 else math.ceil(lanes * self.share)
        run = {Padding.TILE: lanes, Padding.ROW: row_of(shape), Padding.LANE: 1}[self.padding]
        blocks = -(-run * self.dtype.bits // (8 * BLOCK_BYTES))
        return lanes // max(run, 1) * blocks * BLOCK_BYTES * self.copies


def row_of(shape: Sequence[int]) -> int:
    """The extent of the last axis that has more than one lane."""
    return next((extent for extent in reversed(shape) if extent > 1), 1)


def peak(tiles: Sequence[Tile], resized: Mapping[int, int] | None = None) -> tuple[int, int]:
    """The most bytes that are alive at once, and the first time at which they are."""
    sized = [(tile, tile.bytes(resized)) for tile in tiles]
    changes = sorted(change for tile, size in sized for change in ((tile.first, size), (tile.last + 1, -size)))
    totals = itertools.accumulate(size for _, size in changes)
    return max(zip(totals, (time for time, _ in changes), strict=True), key=lambda pair: pair[0], default=(0, 0))
