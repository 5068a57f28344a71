"""The reads of a tensor's descriptor. Its extents are in the cells of a small array."""

import functools

import attrs

from ascendcore import ops
from ascendcore.ir import DType, dtypes
from ascendcore.ir.terms import Constant, Term
from ascendcore.ops.instructions import Descriptor, descriptor_check
from ascendcore_symbolic import cells
from ascendcore_symbolic.algebra import call, cast, equal, exact, select, within
from ascendcore_symbolic.hooks import control, pointers
from ascendcore_symbolic.hooks.memory import changing, choices
from ascendcore_symbolic.tracer import Ctx, Terms, hook


def _require(ctx: Ctx, holds: Term, *shown: Term) -> None:
    control.check(attrs.evolve(ctx, op=descriptor_check(ctx.op)), holds, shown)


def _index(number: int) -> Term:
    return Constant(dtypes.int64, number)


def _extents(ctx: Ctx, shape: Terms, room: int) -> list[Term]:
    """Those of an array that is too long to be followed may be anything."""
    memory = choices(ctx, shape[0])[0][1] if shape else None
    held = cells.contents(ctx, memory) if memory else {}
    return [cast(held[k], dtypes.int64) if held else changing(ctx, memory, dtypes.int64, exact(k)) for k in range(room)]


@hook
def tensor_desc_get_dim(desc: Terms) -> Term:
    return cast(Descriptor(*desc).rank, dtypes.uint64)


@hook
def tensor_desc_get_index(desc: Terms) -> Term:
    return cast(Descriptor(*desc).index_in_list, dtypes.uint64)


@hook
def tensor_desc_get_shape(ctx: Ctx, desc: Terms, shape: Terms, room: int, axis: Term) -> Term:
    rank, found = Descriptor(*desc).rank, _index(0)
    _require(ctx, within(axis, 0, rank), axis, rank)
    for k, extent in enumerate(_extents(ctx, shape, room)):
        found = select(equal(axis, k), extent, found)
    return found


@hook
def tensor_desc_get_data_ptr(ctx: Ctx, desc: Terms, dtype: DType) -> Terms:
    address, size = Descriptor(*desc).address, _index(dtype.size)
    _require(ctx, equal(call("rem", address, size), 0), address)
    handle, offset = ctx.op.results[:2]
    step = attrs.evolve(ctx, op=attrs.evolve(ctx.op, spec=ops.buffer_address, args={"buffer": handle}, outputs=offset))
    buffer = pointers.find_buffer(step, address)
    return buffer, call("div", call("sub", address, pointers.buffer_address(step, buffer)), size)


@hook
def tensor_desc_get_data_obj(ctx: Ctx, desc: Terms, shape: Terms, room: int, dtype: DType) -> Terms:
    rank, extents = Descriptor(*desc).rank, enumerate(_extents(ctx, shape, room))
    factors = (select(within(exact(k), 0, rank), extent, _index(1)) for k, extent in extents)
    return *tensor_desc_get_data_ptr(ctx, desc, dtype), functools.reduce(
        functools.partial(call, "mul"), factors, _index(1)
    )
