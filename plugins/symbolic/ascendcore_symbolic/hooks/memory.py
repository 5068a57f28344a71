"""Each access is recorded. A loaded value is an unknown function of its offset."""

from collections.abc import Mapping

from ascendcore.ir import DType, Shape, Trait
from ascendcore.ir.terms import Call, Constant, Term
from ascendcore_symbolic import cells
from ascendcore_symbolic.algebra import (
    READER,
    TRUE,
    Source,
    both,
    clamp,
    equal,
    exact,
    operands,
    postorder,
    select,
    unknown,
    within,
)
from ascendcore_symbolic.floats import from_integer
from ascendcore_symbolic.scene import SymbolicBuffer
from ascendcore_symbolic.tracer import Access, Ctx, hook


def zero(like: Term) -> Term:
    return from_integer(0, like.dtype) if like.dtype.is_float else Constant(like.dtype, 0)


def choices(ctx: Ctx, buffer: Term) -> list[tuple[Term, SymbolicBuffer | None]]:
    """Each memory that `buffer` may be, with the condition under which it is."""

    def arms(term: Term) -> tuple[Term, ...]:
        return operands(term)[1:] if isinstance(term, Call) and term.fn == "select" else ()

    leaves = [term for term in postorder([buffer], into=arms) if not arms(term)]
    handles = [leaf.value for leaf in leaves if isinstance(leaf, Constant)]
    if len(handles) < len(leaves):
        return [(TRUE, None)]
    return [(equal(buffer, handle), ctx.state.memories[handle]) for handle in handles]


def access(
    ctx: Ctx, shape: Shape, buffer: Term, offsets: Term, mask: Term | None, stored: Term | None = None,
    operand: str = "buffer",
) -> None:  # fmt: skip
    """Records an access through the op's parameter `operand`."""
    mask = mask or TRUE
    for is_chosen, memory in choices(ctx, buffer):
        with ctx.state.assuming(is_chosen):
            ctx.state.record(Access, ctx.op, shape, memory, buffer, offsets, mask, stored, operand)
        if memory and operand in ctx.op.spec.effects.writes and (old := cells.contents(ctx, memory)):
            is_plain = stored and stored.dtype is memory.dtype and ctx.op.has(Trait.ACCESS)
            new = cells.stored(ctx, old, offsets, stored, both(is_chosen, mask)) if stored and is_plain else None
            new = new or {k: changing(ctx, memory, memory.dtype, exact(k)) for k in old}
            ctx.state.registers = ctx.state.registers | {cells.Cell(memory.storage, k): new[k] for k in old}


def changing(ctx: Ctx, memory: SymbolicBuffer | None, dtype: DType, *place: Term) -> Term:
    """A value loaded from memory that the kernel also writes. It may differ between any two loads."""
    name = memory.name if memory else "memory"
    source = Source(f"{name}@{ctx.location.line}", f"a value loaded from {name!r}", ctx.location, is_data=True)
    return unknown(source, dtype, *place, READER, *ctx.state.trips)


def _looked_up(table: Mapping[int, Term], offsets: Term, found: Term) -> Term:
    if isinstance(offsets, Constant):
        return table.get(offsets.value, found)
    for offset, value in table.items():
        found = select(equal(offsets, offset), value, found)
    return found


def _element(ctx: Ctx, memory: SymbolicBuffer | None, dtype: DType, buffer: Term, offsets: Term) -> Term:
    if memory and (table := memory.table(dtype) or (dtype is memory.dtype and cells.contents(ctx, memory))):
        return _looked_up(table, offsets, Constant(dtype, 0))
    if memory is None or not memory.is_stable or ctx.op.is_volatile:
        return changing(ctx, memory, dtype, buffer, offsets)
    source = ctx.state.once((memory, dtype), lambda: _stable_source(memory, dtype))
    loaded = unknown(source, dtype, offsets)
    if not source.is_exact:
        return loaded
    inside = clamp(loaded, *source.limits) if source.limits else loaded
    return select(within(offsets, *memory.extent(dtype)), inside, zero(loaded))


def _stable_source(memory: SymbolicBuffer, dtype: DType) -> Source:
    limits = memory.values if dtype is memory.dtype else None
    contents = memory.contents.retyped(dtype) if memory.contents else None
    meaning = f"a value loaded from {memory.name!r}"
    return Source(memory.name, meaning, is_data=not contents, limits=limits, contents=contents)


def read(
    ctx: Ctx, shape: Shape, buffer: Term, offsets: Term, mask: Term | None = None, operand: str = "buffer"
) -> Term:
    """Records a load, and gives its value in the lanes where `mask` holds."""
    access(ctx, shape, buffer, offsets, mask, operand=operand)
    dtype, ((_, first), *others) = ctx.op.args[operand].dtype.pointee, choices(ctx, buffer)
    loaded = _element(ctx, first, dtype, buffer, offsets)
    for is_chosen, memory in others:
        loaded = select(is_chosen, _element(ctx, memory, dtype, buffer, offsets), loaded)
    return loaded


@hook
def load(ctx: Ctx, buffer: Term, offsets: Term, mask: Term | None, other: Term | None) -> Term:
    loaded = read(ctx, ctx.op.result.shape, buffer, offsets, mask)
    return loaded if mask is None else select(mask, loaded, zero(loaded) if other is None else other)


@hook
def store(ctx: Ctx, buffer: Term, offsets: Term, tile: Term, mask: Term | None) -> None:
    access(ctx, ctx.op.args["tile"].shape, buffer, offsets, mask, tile)
