"""`race`: two actors touch one element, in no order, and one of them writes it.

For each kind of access an element keeps two stamps: of the latest one, and of the latest by another actor. A third is
of the latest store whose value has since been replaced. A stamp holds the actor in its low bits, and above them the
number of a moment: an op and a time.

Two stamps are enough where nothing can order actors. Elsewhere both may be ordered before an access while an older one
is not, so the older ones go to a crowd.

Most kernels give each program elements of its own. While ranges show that, stamping is put off, and seldom happens.
A storage that only atomics reach is never stamped.
"""

import collections
import functools
import itertools
from typing import TypeVar

import attrs
import numpy as np

from ascendcore.backend import Buffer
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Op
from ascendcore_numpy.batch import Array, Ctx, per_batch, per_launch
from ascendcore_numpy.check import hook
from ascendcore_numpy.check.crowds import Crowd
from ascendcore_numpy.check.echoes import without_echoes
from ascendcore_numpy.check.elements import Elements, element_state
from ascendcore_numpy.check.order import Order
from ascendcore_numpy.check.territories import Territories
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.packing import Packed
from ascendcore_numpy.spans import Budget, Spans

_LATEST, _OTHER, _REPLACED = _SLOTS = "latest", "other", "replaced"
CONFLICTS = {
    AccessKind.LOAD: (AccessKind.STORE, AccessKind.ATOMIC),
    AccessKind.STORE: tuple(AccessKind),
    AccessKind.ATOMIC: (AccessKind.STORE, AccessKind.LOAD),
}
VERBS = {AccessKind.LOAD: "loads", AccessKind.STORE: "stores to", AccessKind.ATOMIC: "atomically updates"}
_Stamped = TypeVar("_Stamped", int, Array)
_MOST_RANGES = 1 << 17  # stamps can be packed, and territories cannot
_NO_LANES = np.zeros(0, np.int64)
_elements = element_state(np.uint8)


def _crowds(_: Ctx) -> dict[AccessKind, Crowd]:
    return collections.defaultdict(Crowd)


class _Stamps:
    def __init__(self, ctx: Ctx) -> None:
        self.order, self._launch = per_launch(ctx, Order), ctx.state.run.launch
        self.bits = (self._launch.programs * len(self.order.cores)).bit_length()
        self._numbers: dict[tuple[Op, int], int] = {}
        self._moments: list[tuple[Op, int, AccessKind, Buffer]] = []

    def now(self, access: Access, memory: Elements) -> int:
        """The stamp of actor 0, for which it makes room in `memory`. It is never 0, which stands for no access."""
        key = access.ctx.op, self.order.history.time
        if key not in self._numbers:
            self._moments.append((*key, access.kind, access.buffer))
            self._numbers[key] = len(self._moments)
        memory.widen((self._numbers[key] + 1 << self.bits) - 1)
        return self._numbers[key] << self.bits

    def moment(self, stamp: int) -> tuple[Op, int, AccessKind, Buffer]:
        return self._moments[(stamp >> self.bits) - 1]

    def actors(self, stamps: _Stamped) -> _Stamped:
        return stamps & (1 << self.bits) - 1

    def describe(self, actor: int) -> str:
        program, place = divmod(actor, len(cores := self.order.cores))
        core = "the cube core of " if cores[place] < 0 else f"vector core {cores[place]} of "
        return f"{core * (len(cores) > 1)}program {self._launch.program_ids(program)}"


@attrs.frozen
class _Unstamped:
    kind: AccessKind
    buffer: Buffer
    spans: Packed
    now: int
    changes: Packed | None
    """For a store, a bit for each lane: whether it brought another value. None stands for all."""

    def stamp(self, memory: Elements) -> None:
        spans = Spans.unpack(self.spans)
        mine = spans.spread(spans.programs + self.now)
        changes = True if self.changes is None else np.unpackbits(self.changes.unpack(), count=len(mine)).view(bool)
        for cells in memory.cells(self.buffer, spans.offsets()):
            latest = memory[self.kind, _LATEST]
            if self.kind is AccessKind.STORE and len(lanes := np.flatnonzero((latest.take(cells) != 0) & changes)):
                memory[self.kind, _REPLACED][cells[lanes]] = latest[cells[lanes]]
            latest[cells] = mine


class _Progress:
    def __init__(self, _: Ctx) -> None:
        self.ended = 0
        """How many programs have ended, in a kernel without cores. They are the first ones."""


@hook
def finish(ctx: Ctx) -> None:
    per_launch(ctx, _Progress).ended += len(ctx.state)


class _Backlog:
    """The accesses to one storage that are not stamped yet. No two actors have shared an element in them."""

    def __init__(self, memory: Elements, size: int) -> None:
        self._memory, self._budget = memory, Budget(size)
        self._touched, self._stored = Territories(), Territories()
        self._accesses: dict[AccessKind, list[_Unstamped]] = collections.defaultdict(list)

    def takes(self, access: Access, now: int) -> bool:
        spans, buffer, changes = access.spans, access.buffer, None
        if not spans:
            return True
        starts, stops = (each * buffer.dtype.size + buffer.address for each in (spans.starts, spans.stops))
        claim = starts, stops, spans.programs, per_launch(access.ctx, _Progress).ended
        is_cheaper = self._budget.spend(spans) and len(self._touched) < _MOST_RANGES
        if not (is_cheaper and self._touched.claim(*claim).is_granted):
            return False
        if access.kind is AccessKind.STORE and self._stored.claim(*claim).is_repeated:
            brought = _bits_brought(access)
            differs = access.held().view(brought.dtype) != brought
            changes = None if differs.all() else Packed(np.packbits(differs))
        earlier = self._accesses[access.kind]
        last = earlier[-1] if earlier else None
        is_alike = last and (last.now, last.buffer) == (now, buffer) and last.changes is changes is None
        if last and is_alike and (both := Spans.unpack(last.spans).extended(spans)):
            earlier.pop()
            self._budget.refund(spans := both)
        earlier.append(_Unstamped(access.kind, buffer, spans.packed, now, changes))
        return True

    def stamp(self) -> None:
        for access in itertools.chain(*self._accesses.values()):
            access.stamp(self._memory)


def _backlogs(_: Ctx) -> dict[Elements, _Backlog | None]:
    return {}


def _is_put_off(access: Access, memory: Elements) -> bool:
    """Whether it needs no stamps now."""
    stamps, backlogs = per_launch(access.ctx, _Stamps), per_launch(access.ctx, _backlogs)
    if stamps.order.is_possible:
        return False
    if stamps.order.has_only_atomics(access):
        return True
    if memory not in backlogs:
        backlogs[memory] = _Backlog(memory, len(access.buffer.bytes))
    if (backlog := backlogs[memory]) is None:
        return False
    if backlog.takes(access, stamps.now(access, memory)):
        return True
    backlog.stamp()
    backlogs[memory] = None
    return False


def _bits_brought(store: Access) -> Array:
    """Bits, since NaN is not equal to itself."""
    assert store.values is not None
    return store.lanes(store.values).view(f"u{store.buffer.dtype.size}")


class _Visit:
    """One access, as flat arrays of the lanes that reach memory."""

    def __init__(self, access: Access, memory: Elements) -> None:
        self._access, self._memory, self._stamps = access, memory, per_launch(access.ctx, _Stamps)
        rows = access.programs.reshape(-1, *(1,) * (access.offsets.ndim - 1))
        self._offsets = access.lanes(access.offsets)
        self._actors = access.lanes(np.asarray(self._stamps.order.actor(rows, access.core)))
        if self._stamps.order.unlocks(access, self._actors):
            self._access = attrs.evolve(access, kind=AccessKind.ATOMIC)
        self._crowds = (per_batch if access.is_on_chip else per_launch)(access.ctx, _crowds)
        self._told: set[Op] = set()

    def check(self) -> None:
        if not len(self._offsets):
            return
        access = self._access
        mine = self._actors + self._stamps.now(access, self._memory)
        self._stamps.order.note(access, self._actors)
        if access.ctx.op.is_volatile or self._stamps.order.has_only_atomics(access):
            return
        for cells in self._memory.cells(access.buffer, self._offsets):
            for kind in CONFLICTS[access.kind]:
                self._meet(kind, cells)
            self._record(cells, mine)

    def _meet(self, kind: AccessKind, cells: Array) -> None:
        """Compares this access with the earlier ones of one kind."""
        memory, are_stores = self._memory, kind is self._access.kind
        for slot in _SLOTS:
            if (kind, slot) in memory:
                lanes = self._by_others(found := memory[kind, slot].take(cells))
                lanes = self._changing(lanes) if are_stores and slot != _REPLACED else lanes
                self._compare(found[lanes], lanes)
        if self._crowds[kind] and not self._told:
            lanes = np.flatnonzero(memory[kind, _OTHER].take(cells)) if (kind, _OTHER) in memory else _NO_LANES
            if len(lanes := self._changing(lanes) if are_stores else lanes):
                # A store that follows them all stands for them from now on.
                removes = self._access.kind is AccessKind.STORE
                stamps, places = self._crowds[kind].find(self._addresses(lanes), removes=removes)
                is_foreign = self._stamps.actors(stamps) != self._actors[lanes[places]]
                self._compare(stamps[is_foreign], lanes[places[is_foreign]])

    def _addresses(self, lanes: Array) -> Array:
        buffer = self._access.buffer
        addresses: Array = self._offsets[lanes] * buffer.dtype.size + buffer.address
        return addresses

    @functools.cached_property
    def _bits(self) -> Array:
        return _bits_brought(self._access)

    def _by_others(self, found: Array) -> Array:
        return np.flatnonzero((found != 0) & (self._stamps.actors(found) != self._actors)) if found.any() else _NO_LANES

    def _changing(self, lanes: Array) -> Array:
        """Those of a store's `lanes` that bring another value than memory holds."""
        if not len(lanes):
            return lanes
        buffer = self._access.buffer
        held = buffer.storage().view(self._bits.dtype)[self._offsets[lanes] - buffer.start]
        changing: Array = lanes[held != self._bits[lanes]]
        return changing

    def _compare(self, theirs: Array, lanes: Array) -> None:
        if not len(lanes):
            return
        stamps, ours = self._stamps, self._actors[lanes]
        is_new = np.append(True, (theirs[1:] != theirs[:-1]) | (ours[1:] != ours[:-1]))
        if "flagged" in self._access.ctx.walker.listeners:
            is_racing = self._unordered(theirs[is_new], ours[is_new])[is_new.cumsum() - 1]
            self._access.flag("race", self._offsets[lanes[is_racing]])
        pairs = zip(ours[is_new].tolist(), theirs[is_new].tolist(), strict=True)
        for (actor, stamp), lane in dict(zip(pairs, lanes[is_new].tolist(), strict=True)).items():
            op, time, *_ = stamps.moment(stamp)
            if op not in self._told and not stamps.order.history.is_ordered(stamps.actors(stamp), time, actor):
                self._report(lane, stamp)

    def _unordered(self, theirs: Array, ours: Array) -> Array:
        stamps, is_ordered = self._stamps, self._stamps.order.history.is_ordered
        if not stamps.order.is_possible:
            return np.ones(len(ours), bool)
        pairs = zip(theirs.tolist(), ours.tolist(), strict=True)
        return ~np.array([is_ordered(stamps.actors(stamp), stamps.moment(stamp)[1], actor) for stamp, actor in pairs])

    def _displace(self, cells: Array, lanes: Array, stamps: Array) -> None:
        """Keeps the `stamps` of these lanes, which are not the latest of their elements."""
        kind = self._access.kind
        self._memory[kind, _OTHER][cells[lanes]] = stamps[lanes]
        if self._stamps.order.is_possible:
            self._crowds[kind].add(self._addresses(lanes), stamps[lanes])

    def _record(self, cells: Array, mine: Array) -> None:
        kind, memory = self._access.kind, self._memory
        if (kind, _LATEST) in memory and (before := memory[kind, _LATEST].take(cells)).any():
            if len(lanes := self._by_others(before)):
                self._displace(cells, lanes, before)
            if kind is AccessKind.STORE and len(lanes := self._changing(np.flatnonzero(before))):
                memory[kind, _REPLACED][cells[lanes]] = before[lanes]
        latest = memory[kind, _LATEST]
        latest[cells] = mine
        if len(self._access.programs) == 1 or (cells[1:] > cells[:-1]).all():
            return
        if len(beaten := np.flatnonzero(latest.take(cells) != mine)):  # by another program of this batch
            self._displace(cells, beaten, mine)
            if kind is AccessKind.STORE:
                by_cell = cells.argsort(kind="stable")
                winners = by_cell[cells[by_cell].searchsorted(cells[beaten], "right") - 1]
                differing = np.flatnonzero(self._bits[beaten] != self._bits[winners])
                self._access.flag("race", self._offsets[beaten[differing]])
                for k in differing[:1]:
                    self._report(winners[k], int(mine[beaten[k]]))

    def _report(self, lane: int, stamp: int) -> None:
        access, stamps, actor = self._access, self._stamps, self._actors.item(lane)
        op, _, kind, buffer = stamps.moment(stamp)
        self._told.add(op)
        stamps.order.is_broken = True
        ours = f"{stamps.describe(actor)} {VERBS[access.kind]} {access.buffer.name!r} at offset {self._offsets[lane]}"
        alias = "it" if buffer.name == access.buffer.name else f"it, as {buffer.name!r},"
        verb = "stores another value to" if kind is access.kind else VERBS[kind]
        theirs = f"{stamps.describe(stamps.actors(stamp))} {verb} {alias} at line {op.location.line}"
        quoted = [f"line {op.location.line}: {op.location.source}"] * (op.location != access.location)
        details = *quoted, "no atomic, event or barrier orders the two"
        hint = "give each program elements of its own, use an atomic, or split the work into two launches"
        race = Diagnostic("race", f"{ours}, and {theirs}", access.location, hint, None, details, (op.location,))
        access.ctx.state.run.launch.report(race, actor // len(stamps.order.cores))


@hook
def access(access: Access) -> None:
    run, cores = access.ctx.state.run, len(access.ctx.walker.kernel.cores) or 1
    sharers = cores if access.is_on_chip else cores * run.launch.programs
    if sharers > 1 and (access.is_on_chip or not run.stable[access.handle]):
        access, memory = without_echoes(access), _elements(access)
        if not _is_put_off(access, memory):
            _Visit(access, memory).check()
