"""Gives each tile of a program its padding, its lifetime and its place, by the rules of AscendNPU-IR's planner.

It does not lay the places out, so it does not see the gaps between them.
"""

import bisect
import collections
import itertools
from collections.abc import Iterator
from fractions import Fraction

import attrs

from ascendcore.estimate.steps import IN_PLACE, Program, Role, Span, Step
from ascendcore.estimate.tiles import BLOCK_BYTES, Padding, Tile, row_of


class _Groups:
    """Disjoint sets of tiles."""

    def __init__(self) -> None:
        self._members: dict[Tile, list[Tile]] = {}

    def __getitem__(self, tile: Tile) -> list[Tile]:
        return self._members.setdefault(tile, [tile])

    def join(self, one: Tile, other: Tile) -> None:
        smaller, larger = sorted((self[one], self[other]), key=len)
        if smaller is not larger:
            larger += smaller
            self._members |= dict.fromkeys(smaller, larger)

    def __iter__(self) -> Iterator[list[Tile]]:
        return iter({id(group): group for group in self._members.values()}.values())


def _touched(step: Step) -> tuple[Tile, ...]:
    return (*step.reads, step.result) if step.result else step.reads


def live_steps(program: Program) -> list[Step]:
    """Addresses and masks that only bound a copy are read by no step, so they go here."""
    writers = collections.defaultdict(list)
    for step in program.steps:
        writers[step.result].append(step)
    pending = [step for step in program.steps if step.role in (Role.STORE, Role.KEEP)]
    live = set(pending)
    while pending:
        for tile in pending.pop().reads:
            pending += writers[tile]
            live.update(writers.pop(tile))
    return [step for step in program.steps if step in live]


def _keeps_layout(step: Step) -> bool:
    return step.instruction in IN_PLACE or step.role in (Role.ENTER, Role.YIELD)


def pad(steps: list[Step]) -> None:
    """Tiles that meet in an elementwise step have one layout, so padding spreads from one to all."""
    layouts = _Groups()
    for step in steps:
        tiles = [tile for tile in _touched(step) if tile.space == "UB"]
        for tile in tiles:
            is_ragged = row_of(tile.shape) * tile.dtype.size % BLOCK_BYTES
            if step.padding is Padding.LANE or (is_ragged and tile.shape[-1:] != (1,)):
                tile.padding = max(tile.padding, step.padding)
            if step.result and _keeps_layout(step) and tile.shape[-1:] == step.result.shape[-1:]:
                layouts.join(tile, step.result)
    for group in layouts:
        padding = max(tile.padding for tile in group)
        for tile in group:
            tile.padding = padding
    for step in steps:
        if step.instruction == "reduce" and any(tile.padding is Padding.LANE for tile in step.reads):
            for scratch in step.scratch:  # the padding is a last axis, so this is no longer along rows
                scratch.share, scratch.padding = Fraction(1), Padding.LANE


class Planner:
    """Step number `k` runs at the time `2k`. Loops and branches end at odd times."""

    def __init__(self, steps: list[Step], spans: list[Span], *, moves_code: bool, doubled_in: tuple[str, ...]) -> None:
        self._around: dict[int, list[Span]] = collections.defaultdict(list)
        """The loops and branches that each time of an op lies in, the outermost first."""
        for span in spans:
            for time in range(span.start + 1, span.stop + 1):
                self._around[time].append(span)
        self._time = {step: step.time for step in steps}
        if moves_code:
            self._hoist(sorted(steps, key=self._time.__getitem__))
        self._steps = sorted(steps, key=self._time.__getitem__)
        self._times = [self._time[step] for step in self._steps]
        self._first: dict[Tile, int] = {}
        self._last: dict[Tile, int] = {}
        self._reads: dict[Tile, list[int]] = collections.defaultdict(list)
        self._doubled: set[Tile] = set()
        self._places, self._pinned = _Groups(), set[Tile]()
        self._room: dict[Tile, int] = {}
        """The bytes in the place of each tile that overwrote another."""
        for number, step in enumerate(self._steps):
            self._note_uses(2 * number, step)
            if step.role in (Role.LOAD, Role.STORE):
                self._double(step, doubled_in)
        for share in (self._carry, self._overwrite):
            for number, step in enumerate(self._steps):
                share(2 * number, step)

    def tiles(self) -> list[Tile]:
        """One for each time that a place is in use. A place is as large as the largest tile that it ever holds."""
        found: list[Tile] = []
        for place in {id(self._places[tile]): self._places[tile] for tile in self._first}.values():
            largest = max(place, key=lambda tile: (tile.bytes(), not tile.is_scratch, -self._first[tile]))
            copies = max(2 if tile in self._doubled else tile.copies for tile in place)
            end = -2
            for tile in sorted(place, key=self._first.__getitem__):
                if self._first[tile] > end + 1:
                    found.append(attrs.evolve(largest, first=self._first[tile], copies=copies))
                found[-1].last = end = max(end, self._last[tile])
        return found

    def _birth(self, tile: Tile) -> int:
        """The time of the op that first touches it."""
        return self._times[self._first[tile] // 2]

    def _end_of(self, span: Span) -> int:
        return 2 * bisect.bisect(self._times, span.stop) - 1

    def _hoist(self, steps: list[Step]) -> None:
        """Loop-invariant code motion."""
        written: dict[Tile | None, int] = {step.result: step.time for step in steps}
        for step in (step for step in steps if step.is_movable):
            for span in itertools.takewhile(lambda span: span.repeats, reversed(self._around[step.time])):
                if any(written.get(tile, step.time) > span.start for tile in step.reads):
                    break
                written[step.result] = self._time[step] = span.start - 1

    def _note_uses(self, now: int, step: Step) -> None:
        """A tile from outside a loop or a branch lives to the end of it."""
        for tile in (*_touched(step), *step.scratch):
            born = self._times[self._first.setdefault(tile, now) // 2]
            entered = (span for span in self._around[self._time[step]] if born not in span)
            self._last[tile] = max(self._last.get(tile, now), next(map(self._end_of, entered), now))
        for tile in step.reads:
            self._reads[tile].append(now)

    def _double(self, step: Step, spaces: tuple[str, ...]) -> None:
        for tile in (step.result,) if step.result else step.reads:
            loops = [span for span in self._around[self._birth(tile)] if span.repeats]
            if tile.space in spaces and loops and all(loop.is_counted for loop in loops):
                self._doubled.add(tile)

    def _is_read(self, tile: Tile, after: int, until: int) -> bool:
        return any(after < time <= until for time in self._reads[tile])

    def _carry(self, now: int, step: Step) -> None:
        """A carried tile's first and next values are computed in its place, unless something still needs it there."""
        if step.role not in (Role.ENTER, Role.YIELD) or step.result is None:
            return
        carried, around = step.result, self._around[step.time]
        self._pinned.add(carried)
        if len(step.reads) != 1 or (source := step.reads[0]).shape != carried.shape:
            return
        if step.role is Role.YIELD:
            is_free = self._birth(source) in around[-1] and not self._is_read(carried, self._first[source], now + 1)
        else:
            loops = [span for span in around if span.repeats and self._birth(source) not in span]
            is_outer_carried = len(loops) == 1 and source in self._pinned  # its loop gives it a value for each trip
            until = self._end_of(loops[0]) if is_outer_carried else self._last[source]
            is_free = (is_outer_carried or not loops) and not self._is_read(source, now, until)
        if is_free:
            self._places.join(source, carried)
            self._pinned.add(source)

    def _overwrite(self, now: int, step: Step) -> None:
        result = step.result
        if result is None or result in self._pinned or not step.may_overwrite or self._first[result] != now:
            return

        def can_take(tile: Tile) -> bool:
            narrows_rows = (
                step.instruction == "cast" and tile.padding > Padding.TILE and tile.dtype.bits > result.dtype.bits
            )
            is_dead = self._last[tile] == now and tile not in self._pinned and tile.space == result.space
            return is_dead and tile.bytes() >= result.bytes() and not narrows_rows

        if dying := {tile: self._room.get(tile) or tile.bytes() for tile in step.reads if can_take(tile)}:
            smallest = min(dying, key=dying.__getitem__)
            self._room[result] = dying[smallest]
            self._places.join(smallest, result)
