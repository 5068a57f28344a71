"""The update of a paged cache, as one load and one store for any row and column."""

import functools

from ascendcore.backend import faults
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import less, minus, plus, quotient, remainder, times, trip, within
from ascendcore_symbolic.hooks.control import check_bounds
from ascendcore_symbolic.hooks.memory import access, read
from ascendcore_symbolic.tracer import Ctx, Terms, hook

_BLOCK_BYTES = 32


@hook
def index_out_cast(
    ctx: Ctx, mode: str, block_size: int, buffer: Term, base: Term, extents: Terms, source: Term, source_base: Term,
    index: Term, index_base: Term, rows: Term, columns: Term, batch_rows: Term,
) -> None:  # fmt: skip
    tracer, op, (*outer, width) = ctx.state, ctx.op, extents
    slots = outer[-1] if mode == "PA_BNSD" else functools.reduce(times, outer)
    # The extents may be symbols, so rows and columns are trips of loops and not lanes.
    row, column = trip(len(tracer.loops)), trip(len(tracer.loops) + 1)
    with tracer.assuming(within(row, 0, rows), loop=op):
        slot = read(ctx, (), index, plus(index_base, row), operand="index")
        check_bounds(ctx, (), less(slot, slots), functools.partial(faults.outside_cache, op), slot, row, slots)
        if mode == "PA_NZ":
            piece, inner = _BLOCK_BYTES // op.args["buffer"].dtype.pointee.size, remainder(slot, block_size)
            pieces = plus(times(quotient(column, piece), block_size), inner)
            in_block = plus(times(pieces, piece), remainder(column, piece))
            place, columns = plus(times(minus(slot, inner), width), in_block), times(quotient(columns, piece), piece)
        else:
            first = times(quotient(row, batch_rows), slots) if mode == "PA_BNSD" else 0
            place = plus(times(plus(first, slot), width), column)
        with tracer.assuming(within(slot, 0, slots), within(column, 0, columns), loop=op):
            value = read(ctx, (), source, plus(source_base, plus(times(row, width), column)), operand="source")
            access(ctx, (), buffer, plus(base, place), None, value)
