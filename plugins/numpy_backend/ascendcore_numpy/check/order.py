"""Tells a launch's history of its atomics, events, turns and barriers, and reports an event that is left set."""

import collections
from collections.abc import Hashable
from typing import NamedTuple

from ascendcore import ops
from ascendcore.backend import Core
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Op
from ascendcore_numpy.batch import Array, Ctx, Wrapping, per_batch, per_launch
from ascendcore_numpy.check import hook, wrapper
from ascendcore_numpy.check.history import History, Point
from ascendcore_numpy.events import Access, AccessKind


def _swaps(op: Op) -> bool:
    return op.spec is ops.atomic and op.args["fn"] == "xchg"


def _addresses(access: Access) -> Array:
    addresses: Array = access.lanes(access.offsets) * access.buffer.dtype.size + access.buffer.address
    return addresses


class Order:
    def __init__(self, ctx: Ctx) -> None:
        kernel, self._launch = ctx.walker.kernel, ctx.state.run.launch
        self.history = History()
        self.cores = kernel.cores or (0,)
        self.barriers: dict[Hashable, set[int]] = collections.defaultdict(set)
        has_events = any(op.spec in (ops.sync_block_set, ops.sync_block_wait) for op in kernel.body.walk())
        self.is_by_hand = has_events or bool(kernel.options.get("disable_auto_inject_block_sync"))
        """Whether the kernel answers for the order of its cube and vector cores, and not the device's compiler."""
        self._is_used = ctx.walker.liveness.is_used
        self._params = dict(zip(kernel.body.params, self._launch.arguments, strict=True))
        acquiring = list(filter(self._acquires, kernel.body.walk()))
        self.is_possible = bool(acquiring or kernel.cores)
        """Whether anything in the kernel can order two actors."""
        self.is_broken = False
        """Whether a race has been found."""
        self._locks = {op for op in acquiring if op.spec is ops.atomic_cas or _swaps(op)}
        self._tried: set[tuple[int, int]] = set()
        """Each actor that has tried to take a lock, with the lock's address."""
        self._watched = {
            AccessKind.ATOMIC: self._storages(acquiring),
            AccessKind.STORE: self._storages([op for op in acquiring if op.spec is ops.load]),
        }
        """The storages in which each kind of write might be seen by an op that acquires."""
        self._plain = self._storages([op for op in kernel.body.walk() if op.spec in (ops.load, ops.store)])

    def actor(self, program: Array | int, core: int) -> Array | int:
        return program * len(self.cores) + self.cores.index(core)

    def cores_of(self, kind: str) -> list[int]:
        return [index for index in self.cores if (index < 0) == (kind == "cube")]

    def has_only_atomics(self, access: Access) -> bool:
        """Whether no load or store of the kernel can reach this storage, so that nothing can race there."""
        return not access.is_on_chip and access.handle not in self._plain

    def note(self, access: Access, actors: Array) -> None:
        """An atomic releases, and so does a store that a volatile load may see."""
        acquires = self._acquires(access.ctx.op)
        releases = access.handle in self._watched.get(access.kind, ())
        if acquires or releases:
            self.history.exchange(actors, addresses := _addresses(access), acquires=acquires, releases=releases)
            if access.ctx.op in self._locks and access.ctx.op.result.size == 1:
                self._tried.update(zip(actors.tolist(), addresses.tolist(), strict=True))

    def unlocks(self, access: Access, actors: Array) -> bool:
        """Whether a plain store gives back a lock that its actor took with an atomic."""
        if not self._tried or access.kind is not AccessKind.STORE or access.ctx.op.args["tile"].size > 1:
            return False
        return self._tried.issuperset(zip(actors.tolist(), _addresses(access).tolist(), strict=True))

    def _acquires(self, op: Op) -> bool:
        """A program that drops an atomic's result cannot know who came before it."""
        return self._is_used(op.result) if op.spec in (ops.atomic, ops.atomic_cas) else op.is_volatile

    def _storages(self, accesses: list[Op]) -> set[int]:
        """The handles of the buffers that they may reach."""
        buffers = self._launch.buffers
        numbers = {self._params.get(op.args["buffer"]) for op in accesses}
        chosen = buffers if None in numbers else [buffers[int(number or 0)] for number in numbers]
        return {handle for handle, each in enumerate(buffers) if any(map(each.overlaps, chosen))}


class _Channel(NamedTuple):
    receiver: str
    kind: str
    number: Hashable


class _Mail:
    """The signals within one program. A core's nth wait on a channel follows the nth signal of each sender."""

    def __init__(self, _: Ctx) -> None:
        self.sent: dict[tuple[_Channel, int], list[tuple[Point, Op]]] = collections.defaultdict(list)
        self.taken: collections.Counter[tuple[_Channel, int]] = collections.Counter()
        self.ended = 0


def _me(ctx: Ctx) -> tuple[Order, Core, int]:
    order, core = per_launch(ctx, Order), ctx.state.run.core
    assert core is not None
    return order, core, int(order.actor(core.program, core.index))


def _signal(ctx: Ctx, kind: str, number: Hashable) -> None:
    order, core, actor = _me(ctx)
    point = order.history.synchronise((actor,))
    per_batch(ctx, _Mail).sent[_Channel(ctx.op.args["receiver"], kind, number), core.index].append((point, ctx.op))


def _wait(ctx: Ctx, kind: str, number: Hashable) -> None:
    order, core, actor = _me(ctx)
    mail, key = per_batch(ctx, _Mail), _Channel(core.kind, kind, number)
    senders = order.cores_of(ctx.op.args["sender"])
    count = mail.taken[key, core.index]
    mail.taken[key, core.index] += 1
    # A turn that was skipped has no signal yet.
    points = [point for sender in senders for point, _ in mail.sent[key, sender][count : count + 1]]
    order.history.synchronise((actor,), points)


@wrapper
def sync_block_set(ctx: Ctx, event: Array) -> Wrapping[None]:
    _signal(ctx, "event", event.item())
    return (yield)


@wrapper
def sync_block_wait(ctx: Ctx, event: Array) -> Wrapping[None]:
    yield
    _wait(ctx, "event", event.item())


@wrapper
def send(ctx: Ctx, channel: int) -> Wrapping[None]:
    _signal(ctx, "value", channel)
    return (yield)


@wrapper
def receive(ctx: Ctx, channel: int) -> Wrapping[Array]:
    tile = yield
    _wait(ctx, "value", channel)
    return tile


@wrapper
def give_turn(ctx: Ctx, receiver: str) -> Wrapping[None]:
    """Turns stand for the synchronisation that the device's compiler adds."""
    order, core, _ = _me(ctx)
    if receiver == core.kind or not order.is_by_hand:
        _signal(ctx, "turn", core.kind)
    return (yield)


@wrapper
def take_turn(ctx: Ctx, sender: str) -> Wrapping[None]:
    yield
    _wait(ctx, "turn", sender)


@wrapper
def sync_block_all(ctx: Ctx, mode: str, event: int) -> Wrapping[None]:
    order, core, actor = _me(ctx)
    key = mode, event, core.program if mode == "all_sub_vector" else None
    arrived = order.barriers[key]
    arrived.add(actor)
    yield
    if order.barriers.get(key) is arrived:  # the first core to leave does it for all
        order.history.synchronise(order.barriers.pop(key))


@hook
def finish(ctx: Ctx) -> None:
    if ctx.state.run.core is None:
        return
    order, mail = per_launch(ctx, Order), per_batch(ctx, _Mail)
    mail.ended += 1
    if mail.ended < len(order.cores) or order.is_broken:  # the race has already pointed at the missing wait
        return
    for (channel, _), signals in mail.sent.items():
        taken = min((mail.taken[channel, core] for core in order.cores_of(channel.receiver)), default=0)
        if channel.kind == "event" and taken < len(signals):
            text = f"event {channel.number} is still set when the kernel ends"
            counts = f"sets: {len(signals)}, waits on a {channel.receiver} core: {taken}"
            why = "the device keeps the count, so a later program's wait would end too early"
            hint = "give each sync_block_set one sync_block_wait, after the loop if need be"
            ctx.state.report(
                Diagnostic("unpaired-event", text, signals[taken][1].location, hint, None, (counts, why)), 0
            )
