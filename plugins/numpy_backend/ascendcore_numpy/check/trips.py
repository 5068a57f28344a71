"""`race` between the trips of a loop that the kernel calls parallel, and that no analysis has shown to be.

The trips run in order. For each kind of access an element keeps the number of one access. Numbers rise with time, so
those of the earlier trips of a loop are a range.
"""

import functools

import attrs
import numpy as np

from ascendcore.backend import Block
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore_numpy.batch import Array, Ctx, at, on_rows, per_launch
from ascendcore_numpy.check import hook
from ascendcore_numpy.check.elements import element_state
from ascendcore_numpy.check.race import CONFLICTS, VERBS
from ascendcore_numpy.events import Access, AccessKind

_elements = element_state(np.int64)


@attrs.define
class _Loop:
    location: Location
    began: int
    trip_began: int
    index: int = 0

    def is_earlier_trip(self, numbers: Array) -> Array:
        return (self.began < numbers) & (numbers <= self.trip_began)


class _Timeline:
    def __init__(self, _: Ctx) -> None:
        self.loops: list[_Loop] = []
        self.accesses: list[tuple[Location, tuple[int, ...]]] = []
        """The line of each, and the indices of the loops around it. Their numbers start at 1."""


@hook
def parallel_loop(ctx: Ctx, start: Array, stop: Array, step: Array, is_proved: bool, body: Block) -> None:
    timeline, slot = per_launch(ctx, _Timeline), np.zeros(1, np.int64)
    if announce := ctx.walker.listeners.get("decide"):
        announce(ctx=ctx, scalars=(start, stop, step))
    for row in range(len(ctx.state)):
        first, end, stride = (at(bound, (row,)) for bound in (start, stop, step))
        loop, trip = _Loop(ctx.location, len(timeline.accesses), 0), on_rows(body, ctx.state, np.array([row]))
        outer, timeline.loops = timeline.loops, timeline.loops if is_proved else [*timeline.loops, loop]
        for index in range(first, end, stride) if stride else ():
            loop.index, loop.trip_began = index, len(timeline.accesses)
            trip(np.array([index], np.int64), slot)
        timeline.loops = outer


@hook
def access(access: Access) -> None:
    timeline, run = per_launch(access.ctx, _Timeline), access.ctx.state.run
    if not timeline.loops or access.is_on_chip or run.stable[access.handle]:
        return
    timeline.accesses.append((access.location, tuple(loop.index for loop in timeline.loops)))
    memory, offsets = _elements(access), access.lanes(access.offsets)
    for cells in memory.cells(access.buffer, offsets) if len(offsets) else ():
        for kind in _conflicting(access):
            if kind in memory:
                _compare(access, timeline, kind, offsets, memory[kind].take(cells))
        if access.kind is AccessKind.LOAD:  # a load by another trip must not be hidden by this trip's own
            earlier = memory[access.kind].take(cells)
            cells = cells[~functools.reduce(np.logical_or, (loop.is_earlier_trip(earlier) for loop in timeline.loops))]
        memory[access.kind][cells] = len(timeline.accesses)


def _conflicting(access: Access) -> tuple[AccessKind, ...]:
    """Any trip may write a temporary anew, so there it is only a fault to read what another trip left."""
    return () if access.buffer.is_temporary and access.kind is not AccessKind.LOAD else CONFLICTS[access.kind]


def _compare(access: Access, timeline: _Timeline, kind: AccessKind, offsets: Array, numbers: Array) -> None:
    for depth, loop in enumerate(timeline.loops):
        lanes = np.flatnonzero(loop.is_earlier_trip(numbers))
        if len(lanes) and kind is access.kind:
            lanes = _changing(access, offsets, lanes)
        if len(lanes):
            location, indices = timeline.accesses[numbers[lanes[0]] - 1]
            ours = f"the trip with index {loop.index} {VERBS[access.kind]} {access.buffer.name!r}"
            verb = "stores another value to" if kind is access.kind else VERBS[kind]
            text = f"{ours} at offset {offsets[lanes[0]]}, and the trip with index {indices[depth]} {verb} it"
            details = (f"line {loop.location.line} calls the trips parallel: {loop.location.source}",)
            hint = "give each trip elements of its own, use pypto.atomic_add, or leave out parallel=True"
            related = location, loop.location
            access.report(
                Diagnostic("race", f"{text} at line {location.line}", access.location, hint, None, details, related)
            )
            return


def _changing(access: Access, offsets: Array, lanes: Array) -> Array:
    """Those of a store's `lanes` that bring other bits than memory holds."""
    assert access.values is not None
    buffer, bits = access.buffer, f"u{access.buffer.dtype.size}"
    held = buffer.storage().view(bits)[offsets[lanes] - buffer.start]
    changing: Array = lanes[held != access.lanes(access.values).view(bits)[lanes]]
    return changing
