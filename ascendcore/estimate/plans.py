"""Where a kernel's on-chip memory goes, and when."""

import itertools

import attrs

from ascendcore.chips import Chip
from ascendcore.diagnostics import Location
from ascendcore.estimate.needs import estimate_memory
from ascendcore.estimate.target import Specialising, Target
from ascendcore.estimate.tiles import Plan
from ascendcore.ir import Kernel, TileType


@attrs.frozen
class Allocation:
    name: str
    space: str
    """UB, L1, L0A, L0B or L0C."""
    size: int
    """In bytes, of all its copies."""
    first: int
    last: int
    """It is alive from `first` to `last`, both included, in the planner's order of ops."""
    location: Location
    copies: int = 1
    is_scratch: bool = False


@attrs.frozen
class MemoryPlan:
    """Of one core. Allocations that are alive together share no bytes."""

    planner: str
    """Who laid it out, as a noun phrase."""
    allocations: tuple[Allocation, ...]
    is_estimate: bool = False

    def peaks(self) -> dict[str, int]:
        """The most bytes that are alive at once, in each memory."""

        def peak(space: str) -> int:
            own = (each for each in self.allocations if each.space == space)
            changes = sorted(step for each in own for step in ((each.first, each.size), (each.last + 1, -each.size)))
            return max(itertools.accumulate(size for _, size in changes))

        return {space: peak(space) for space in dict.fromkeys(each.space for each in self.allocations)}


def estimated_plan(kernel: Kernel, chip: Chip, call: Specialising | None = None) -> MemoryPlan:
    """What the device's compiler is expected to try first: with code motion and double buffering."""
    allocations = (
        Allocation(
            f"{tile.name}: {TileType(tile.dtype, tile.shape)}",
            need.space, tile.bytes() // need.sharers, tile.first, tile.last, tile.location,
            tile.copies, tile.is_scratch,
        )
        for need in estimate_memory(kernel, Target.of(chip, call))
        for tile in need.tiles[Plan.ROOMY]
    )  # fmt: skip
    return MemoryPlan("ascendcore", tuple(allocations), is_estimate=True)
