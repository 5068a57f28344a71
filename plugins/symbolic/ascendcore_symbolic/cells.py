"""Small integer arrays on a core's stack. They hold shapes and counts, so each element is tracked as a variable."""

import itertools
from collections.abc import Iterator

import attrs

from ascendcore import ops
from ascendcore.ir import Op
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic.algebra import both, equal, exact, lane, select
from ascendcore_symbolic.scene import SymbolicBuffer
from ascendcore_symbolic.tracer import Ctx

MAX_CELLS = 32


@attrs.frozen
class Cell:
    storage: object
    index: int


def initial(op: Op) -> Iterator[tuple[Cell, Term]]:
    args = op.args
    if op.spec is ops.alloc and args["space"] == "stack" and args["dtype"].is_int and args["size"] <= MAX_CELLS:
        yield from ((Cell(("stack", args["key"]), k), Constant(args["dtype"], 0)) for k in range(args["size"]))


def contents(ctx: Ctx, memory: SymbolicBuffer) -> dict[int, Term]:
    """The elements of `memory` by index. Empty if it is not such an array."""
    registers = ctx.state.registers.items()
    return {key.index: value for key, value in registers if isinstance(key, Cell) and key.storage == memory.storage}


def stored(ctx: Ctx, old: dict[int, Term], offsets: Term, tile: Term, mask: Term) -> dict[int, Term] | None:
    """The contents after a store, or None if it has too many lanes to follow."""
    if ctx.op.args["offsets"].size > MAX_CELLS:
        return None
    for position in itertools.product(*map(range, ctx.op.args["offsets"].shape)):
        here: dict[Term, Term] = {lane(axis): exact(k) for axis, k in enumerate(position)}
        offset, value, is_live = (ctx.state.replace(each, here) for each in (offsets, tile, mask))
        old = {k: select(both(is_live, equal(offset, k)), value, before) for k, before in old.items()}
    return old
