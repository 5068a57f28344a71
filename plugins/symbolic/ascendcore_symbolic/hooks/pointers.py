from ascendcore.ir import dtypes
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic.algebra import plus, select, sources, times, within
from ascendcore_symbolic.hooks.memory import choices
from ascendcore_symbolic.scene import handle
from ascendcore_symbolic.tracer import Ctx, fresh, fresh_result, hook, lanes


@hook
def buffer_address(ctx: Ctx, buffer: Term) -> Term:
    address: Term | None = None
    for is_chosen, memory in choices(ctx, buffer):
        if memory is None:
            return fresh_result(ctx, buffer)
        own = Constant(dtypes.int64, memory.origin(ctx.op.args["buffer"].dtype.pointee))
        address = own if address is None else select(is_chosen, own, address)
    assert address is not None
    return address


@hook
def retype(buffer: Term) -> Term:
    """A handle has no type here: each access takes it from the IR."""
    return buffer


@hook
def find_buffer(ctx: Ctx, address: Term) -> Term:
    if sources(address):
        return fresh(ctx, dtypes.int32, [address], lanes(ctx.op.result.shape), "an address that is computed from data")
    memories = ctx.state.scene.memories
    found = handle(len(memories) - 1)
    for position, memory in reversed(list(enumerate(memories[:-1]))):
        ends = (plus(memory.buffer.address, times(end, memory.dtype.size)) for end in memory.extent(memory.dtype))
        found = select(within(address, *ends), handle(position), found)
    return found
