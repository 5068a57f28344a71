"""Nothing waits here. Each core counts what it passes, and the counts tell later what is ordered."""

from collections.abc import Hashable, Iterator

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore.ir import Op, dtypes
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic.algebra import CORE, cast, equal, plus
from ascendcore_symbolic.tracer import CUBE, VECTOR, Ctx, Step, Terms, hook

EVENTS = 16
KINDS = {"all_cube": (CUBE,), "all_vector": (VECTOR,), "all": (CUBE, VECTOR), "all_sub_vector": (VECTOR,)}


def counters(op: Op) -> Iterator[Hashable]:
    """The keys of `Tracer.counts` that `op` may add to."""
    if op.spec is ops.sync_block_all:
        yield from ((op.name, kind, op.args["mode"], op.args["event"]) for kind in KINDS[op.args["mode"]])
    elif op.spec in (ops.sync_block_set, ops.sync_block_wait):
        yield from ((op.name, op.args["sender"], event) for event in range(EVENTS))


def _count(ctx: Ctx, amounts: dict[Hashable, Term | int]) -> None:
    ctx.state.record(Step, ctx.op)
    counts = ctx.state.counts
    ctx.state.counts = counts | {key: plus(counts[key], amount) for key, amount in amounts.items()}


@hook
def scope(ctx: Ctx, core: str | None, body: Block) -> Terms:
    outer, ctx.state.core = ctx.state.core, core or ctx.state.core
    results = body()
    ctx.state.core = outer
    return results


@hook
def sub_vec_id() -> Term:
    return cast(CORE, dtypes.int64)


@hook
def core_index(ctx: Ctx) -> Term:
    is_split = ctx.state.vector_cores > 1 or bool(ctx.state.counts)
    return Constant(dtypes.int32, -1) if is_split and ctx.state.core == CUBE else cast(CORE, dtypes.int32)


@hook
def sync_block_set(ctx: Ctx, event: Term) -> None:
    _count(ctx, {key: equal(event, number) for number, key in enumerate(counters(ctx.op))})


@hook
def sync_block_wait(ctx: Ctx, event: Term) -> None:
    sync_block_set(ctx, event)


@hook
def sync_block_all(ctx: Ctx, mode: str) -> None:
    kinds = [ctx.state.core] if ctx.state.core in KINDS[mode] else KINDS[mode]
    _count(ctx, {key: int(kind in kinds) for kind, key in zip(KINDS[mode], counters(ctx.op), strict=True)})
