"""Barriers and events do not block here. Each core counts them, and `prover.order` compares the counts."""

from collections.abc import Iterator, Mapping

import attrs

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore.ir import Op, dtypes
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic.algebra import CORE, FALSE, TRUE, any_of, at_most, both, cast, equal, plus
from ascendcore_symbolic.tracer import CUBE, VECTOR, Access, Ctx, Sync, Terms, Tracer, hook

EVENTS = 16
KINDS = {"all_cube": (CUBE,), "all_vector": (VECTOR,), "all": (CUBE, VECTOR), "all_sub_vector": (VECTOR,)}


@attrs.frozen
class Barrier:
    """The counter of one barrier, on one kind of core."""

    kind: str
    mode: str
    event: int

    def seen_from(self, kind: str) -> "Barrier":
        return attrs.evolve(self, kind=kind)


@attrs.frozen
class Event:
    sender: str
    number: int
    is_wait: bool

    @property
    def awaited(self) -> "Event":
        return attrs.evolve(self, is_wait=True)


def counters(op: Op) -> Iterator[Barrier | Event]:
    """The keys of `Tracer.registers` that `op` may add to."""
    if op.spec is ops.sync_block_all:
        yield from (Barrier(kind, op.args["mode"], op.args["event"]) for kind in KINDS[op.args["mode"]])
    elif op.spec in (ops.sync_block_set, ops.sync_block_wait):
        yield from (Event(op.args["sender"], number, op.spec is ops.sync_block_wait) for number in range(EVENTS))


def is_split(tracer: Tracer) -> bool:
    """Whether a program runs on several cores. If not, one core runs all its scopes."""
    specs = {op.spec for op in tracer.kernel.body.walk()}
    may_poll = {ops.scope, ops.while_loop} <= specs
    return tracer.vector_cores > 1 or any(isinstance(key, Barrier | Event) for key in tracer.registers) or may_poll


def _count(ctx: Ctx, amounts: Mapping[Barrier, int] | Mapping[Event, Term], waits_for_later: Term = FALSE) -> None:
    ctx.state.record(Sync, ctx.op, (), waits_for_later)
    counts = ctx.state.registers
    ctx.state.registers = counts | {key: plus(counts[key], amount) for key, amount in amounts.items()}


@hook
def scope(ctx: Ctx, core: str | None, body: Block) -> Terms:
    outer, ctx.state.core = ctx.state.core, core or ctx.state.core
    has_read = any(isinstance(step, Access) and step.reads and step.core != core for step in ctx.state.steps)
    results = body()
    ctx.state.hands_over |= core == CUBE and (has_read or bool(results))
    ctx.state.core = outer
    return results


@hook
def sub_vec_id() -> Term:
    return cast(CORE, dtypes.int64)


@hook
def core_index(ctx: Ctx) -> Term:
    is_cube = ctx.state.core == CUBE and is_split(ctx.state)
    return Constant(dtypes.int32, -1) if is_cube else cast(CORE, dtypes.int32)


@hook
def sync_block_set(ctx: Ctx, sender: str, event: Term) -> None:
    _count(ctx, {Event(sender, number, False): equal(event, number) for number in range(EVENTS)})


@hook
def sync_block_wait(ctx: Ctx, sender: str, event: Term) -> None:
    counts, waits = ctx.state.registers, {Event(sender, number, True): equal(event, number) for number in range(EVENTS)}
    sets = {key: counts.get(Event(sender, key.number, False), 0) for key in waits}
    _count(ctx, waits, any_of(both(is_it, at_most(sets[key], counts[key])) for key, is_it in waits.items()))


@hook
def sync_block_all(ctx: Ctx, mode: str, event: int) -> None:
    kinds = (ctx.state.core,) if ctx.state.core in KINDS[mode] else KINDS[mode]
    _count(ctx, {Barrier(str(kind), mode, event): 1 for kind in kinds}, FALSE if kinds == KINDS[mode] else TRUE)
