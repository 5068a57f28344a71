"""How much of each on-chip memory a kernel needs, as a range."""

import bisect
import enum
import weakref
from collections.abc import Mapping

import attrs

from ascendcore import ops
from ascendcore.chips import Chip
from ascendcore.estimate.lifetimes import Lifetimes
from ascendcore.estimate.roles import Roles
from ascendcore.estimate.tiles import Plan, Tile, peak
from ascendcore.estimate.tilings import TILED, tiles_by_settings
from ascendcore.ir import Kernel
from ascendcore.passes.accumulate import fold_accumulators
from ascendcore.passes.dead_code import remove_dead_code
from ascendcore.passes.drift import carry_drifts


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
    """Under the tight plan, this many cores split each tile between them."""
    is_by_settings: bool = False
    """Whether the kernel's tile-shape settings size the tiles, and not its own blocks."""

    def bytes(self, plan: Plan, resized: Mapping[int, int] | None = None) -> int:
        """The peak under `plan`, or what it would be if some extents were others."""
        return peak(self.tiles[plan], resized)[0] // (self.sharers if plan is Plan.TIGHT else 1)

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


_estimates: weakref.WeakKeyDictionary[Kernel, dict[Chip, tuple[Need, ...]]] = weakref.WeakKeyDictionary()


def estimate_memory(kernel: Kernel, chip: Chip) -> tuple[Need, ...]:
    """For a kernel as the front end built it, each memory that it uses."""
    known = _estimates.setdefault(kernel, {})
    if chip not in known:
        known[chip] = _estimate(kernel, chip)
    return known[chip]


def _estimate(kernel: Kernel, chip: Chip) -> tuple[Need, ...]:
    specs = {op.spec for op in kernel.body.walk()}
    splits = ops.dot in specs and ops.sub_vec_id not in specs and chip.vector_cores > chip.cube_cores
    is_by_settings = not specs.isdisjoint(TILED)
    plans = {plan: tiles_by_settings(kernel, plan) for plan in Plan} if is_by_settings else _by_lifetimes(kernel, chip)

    def need(space: str) -> Need:
        tiles = {plan: tuple(tile for tile in plans[plan] if tile.space == space) for plan in Plan}
        return Need(space, getattr(chip, space.lower()), tiles, 2 if splits and space == "UB" else 1, is_by_settings)

    return tuple(map(need, dict.fromkeys(tile.space for tile in plans[Plan.ROOMY])))


def _by_lifetimes(kernel: Kernel, chip: Chip) -> dict[Plan, list[Tile]]:
    doubles = bool(kernel.options.get("multibuffer", chip.family != "A5"))
    kernel = remove_dead_code(carry_drifts(remove_dead_code(fold_accumulators(remove_dead_code(kernel)))))
    roles = Roles(kernel)
    return {plan: Lifetimes(kernel, roles, plan, doubles).tiles for plan in Plan}
