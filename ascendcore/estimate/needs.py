"""How much of each on-chip memory a kernel needs, on the compiler's first try and on its last."""

import bisect
import enum
import weakref
from collections.abc import Mapping

import attrs

from ascendcore import ops
from ascendcore.estimate.lowering import lower, may_split, tile_pipelined_loops
from ascendcore.estimate.planner import Planner, live_steps, pad
from ascendcore.estimate.simplify import simplified
from ascendcore.estimate.target import Target
from ascendcore.estimate.tiles import Plan, Tile, peak
from ascendcore.estimate.tilings import TILED, tiles_by_settings
from ascendcore.ir import Kernel
from ascendcore.ir.builder import collector_paused


class Verdict(enum.StrEnum):
    FITS = "fits"
    AT_RISK = "ub-at-risk"
    OVERFLOWS = "ub-overflow"


@attrs.frozen
class Need:
    """What one core needs of one memory."""

    space: str
    capacity: int
    tiles: Mapping[Plan, tuple[Tile, ...]]
    sharers: int = 1
    """This many cores split each tile between them."""
    is_by_settings: bool = False
    """Whether the kernel's tile-shape settings size the tiles, and not its own blocks."""

    def bytes(self, plan: Plan, resized: Mapping[int, int] | None = None) -> int:
        """The peak under `plan`, or what it would be if some extents were others."""
        return peak(self.tiles[plan], resized)[0] // self.sharers

    def alive_at_peak(self, plan: Plan) -> list[Tile]:
        _, time = peak(self.tiles[plan])
        return [tile for tile in self.tiles[plan] if tile.first <= time <= tile.last]

    def largest_fit(self, plan: Plan, extent: int) -> int:
        """The most that each axis of this `extent` could have for the tiles to fit, or 0 if even 1 is too many."""
        return bisect.bisect(range(1, extent + 1), self.capacity, key=lambda size: self.bytes(plan, {extent: size}))

    @property
    def verdict(self) -> Verdict:
        if self.bytes(Plan.TIGHT) > self.capacity:
            return Verdict.OVERFLOWS
        return Verdict.AT_RISK if self.bytes(Plan.ROOMY) > self.capacity else Verdict.FITS


_estimates: weakref.WeakKeyDictionary[Kernel, dict[Target, tuple[Need, ...]]] = weakref.WeakKeyDictionary()


def estimate_memory(kernel: Kernel, target: Target) -> tuple[Need, ...]:
    """For a kernel as the front end built it, each memory that it uses."""
    known = _estimates.setdefault(kernel, {})
    if target not in known:
        known[target] = _estimate(kernel, target)
    return known[target]


@collector_paused()
def _estimate(kernel: Kernel, target: Target) -> tuple[Need, ...]:
    specs = {op.spec for op in kernel.body.walk()}
    is_by_settings = kernel.graph is not None or not specs.isdisjoint(TILED)
    if is_by_settings:
        plans, sharers = {plan: tiles_by_settings(kernel, plan) for plan in Plan}, 1
    else:
        plans, sharers = _planned(kernel, target)

    def need(space: str) -> Need:
        tiles = {plan: tuple(tile for tile in plans[plan] if tile.space == space) for plan in Plan}
        return Need(space, getattr(target.chip, space.lower()), tiles, sharers if space == "UB" else 1, is_by_settings)

    return tuple(map(need, dict.fromkeys(tile.space for tile in plans[Plan.ROOMY])))


def _planned(kernel: Kernel, target: Target) -> tuple[dict[Plan, list[Tile]], int]:
    """The tiles of each plan, and how many vector cores share them."""
    kernel = simplified(kernel, target.ones or ())
    program = lower(kernel, target)
    steps = live_steps(program)
    if target.is_measured:
        pad(steps)
    is_mixed = any(op.spec is ops.dot for op in kernel.body.walk())
    doubles = kernel.options.get("multibuffer", target.chip.family != "A5")
    if doubles and is_mixed:
        tile_pipelined_loops(kernel, program, steps)
    doubled_in = () if not doubles else ("L1",) if is_mixed else ("UB",)
    plans = {
        Plan.TIGHT: Planner(steps, program.spans, moves_code=False, doubled_in=()).tiles(),
        Plan.ROOMY: Planner(steps, program.spans, moves_code=True, doubled_in=doubled_in).tiles(),
    }
    return plans, 2 if is_mixed and may_split(kernel, steps, target) else 1
