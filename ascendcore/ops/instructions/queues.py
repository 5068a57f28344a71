"""The pipe that hands out the on-chip memories, and its queues. Their state is int64 values: an op gives the next."""

from typing import NamedTuple

from ascendcore.diagnostics import require
from ascendcore.ir import DType, TileType, Value, Values, op
from ascendcore.ir.dtypes import Space
from ascendcore.ops._rules import INDEX
from ascendcore.ops.instructions.handles import (
    BLOCK_BYTES,
    UB,
    Local,
    LocalView,
    element,
    in_words,
    local_type,
)
from ascendcore.ops.instructions.numbers import Num, demand, grid, in_range, num, values
from ascendcore.ops.instructions.sync import EVENT_IDS, await_pipe, pipe_barrier, signal_pipe
from ascendcore.ops.instructions.tensors import local_at

MAX_BUFFERS = 64

_PIPES = {
    "VECIN": ("MTE2", "V"),
    "VECOUT": ("V", "MTE3"),
    "VECCALC": ("V", "V"),
    **dict.fromkeys(("A1", "B1", "C1"), ("MTE2", "MTE1")),
    **dict.fromkeys(("A2", "B2", "C2"), ("MTE1", "M")),
    "CO1": ("M", "FIX"),
}
"""The pipes that fill and that empty a buffer at each position."""


class _Layout(NamedTuple):
    """Where the buffers of a queue lie."""

    start: Num
    length: Num
    buffers: Num

    def address(self, slot: Num) -> Num:
        return self.start + slot.clamp(0, self.buffers - 1) * self.length

    def tensor(self, slot: Num, dtype: DType, space: Space) -> Local:
        return local_at(dtype, space, self.address(slot), self.length // dtype.size)

    def slot(self, tensor: Local, taken: Num) -> Num:
        address = Num(LocalView(*tensor).origin) * element(tensor).size
        slot = (address - self.start) // self.length
        is_ours = slot.within(self.buffers) & self.address(slot).eq(address)
        demand(is_ours, "bad-operand", "this tensor is not a buffer of this queue")
        demand(((taken >> slot) & 1).ne(0), "bad-operand", "this tensor has been freed")
        return slot


def _layout(layout: Values) -> _Layout:
    return _Layout(*map(Num, layout))


def _indices(count: int) -> tuple[TileType, ...]:
    return (INDEX,) * count


@op(observable=True)
def pipe() -> tuple[TileType, ...]:
    """A new pipe: the bytes and the buffers that it has handed out, and a bit for each event id in use."""
    return _indices(3)


@op(observable=True)
def pipe_reset(pipe: Values, method: str) -> tuple[TileType, ...]:
    """Empties the pipe by its `method` "init", "reset" or "destroy". Gives its bytes and buffers."""
    return _indices(2)


pipe.default_rule = lambda: values(0, 0, 0)


@pipe_reset.default
def _drain(pipe: Values, method: str) -> Values:
    pipe_barrier("ALL")
    return values(0, 0)


@op(observable=True)
def queue(positions: tuple[str, ...], depth: int | None) -> tuple[TileType, ...]:
    """A queue with no buffers, at one position or between two. A `depth` of None makes it a plain buffer.

    Gives its layout, which is its start, the length of a buffer and their number, and its state: a bit for each buffer
    that is taken, the next one to try, how many tensors wait, and their buffers. At a `depth` of 0 they wait in no
    order, and a bit for each stands in place of their number.
    """
    require(0 <= (depth or 0) <= MAX_BUFFERS, f"the depth of a queue must be 0 to {MAX_BUFFERS}, not {depth}")
    return _indices(3 + (0 if depth is None else 3 + depth))


queue.default_rule = lambda **args: values(*(0 for _ in queue.type_rule(**args)))


@op(observable=True)
def init_buffer(
    pipe: Values, layout: Values, state: Values, buffers: Value | None, length: Value, limit: int = UB.size,
    space: Space = UB,
) -> tuple[TileType, ...]:  # fmt: skip
    """Gives a queue `buffers` of `length` bytes, or a plain buffer its one, rounded up to blocks and below `limit`.

    Gives the pipe's bytes in `space` and its buffers, and the queue's layout and state.
    """
    return _indices(len(pipe) + len(layout) + len(state))


@init_buffer.default
def _take_bytes(
    pipe: Values, layout: Values, state: Values, buffers: Value | None, length: Value, limit: int = UB.size,
    space: Space = UB,
) -> Values:  # fmt: skip
    (start, handed_out), count = map(Num, pipe), in_range("the number of buffers", buffers or 1, 1, MAX_BUFFERS)
    each = in_range("the length of a buffer", length, 1, 2**32 - 1).ceil_div(BLOCK_BYTES) * BLOCK_BYTES
    end, total = start + count * each, handed_out + count
    text = f"the pipe's buffers need {{}} bytes with these {{}} of {{}}, but {in_words(space)} has {limit} for them"
    demand(end <= limit, "ub-overflow", text, end, count, each, hint="use smaller tiles, or fewer buffers")
    demand(total <= MAX_BUFFERS, "bad-operand", f"a pipe has at most {MAX_BUFFERS} buffers, not {{}}", total)
    each = each.min(num(limit // BLOCK_BYTES) // count * BLOCK_BYTES)  # if that is only a warning
    return values(end, total, start.min(limit - count * each), each, count, *(0 for _ in state))


@op(observable=True)
def buffer_tensor(
    layout: Values, dtype: DType, size: Value | None, start: Value | None, space: Space = UB
) -> tuple[TileType, ...]:
    """A plain buffer as a tensor: all of it, or `size` elements from byte `start`."""
    return local_type(dtype, space)


@buffer_tensor.default
def _part_of_buffer(layout: Values, dtype: DType, size: Value | None, start: Value | None, space: Space = UB) -> Local:
    where, skipped = _layout(layout), num(start or 0)
    demand(where.buffers > 0, "bad-operand", "this buffer has no memory", hint="call pipe.init_buffer first")
    text = f"buf_offset must be a multiple of {BLOCK_BYTES} bytes, not {{}}"
    demand((skipped % BLOCK_BYTES).eq(0), "misaligned", text, skipped)
    wanted = Num(size) * dtype.size if size else where.length
    text = "{} bytes from byte {} do not fit in a buffer of {}"
    fits = (skipped >= 0) & (wanted >= 0) & (skipped + wanted <= where.length)
    demand(fits, "out-of-bounds", text, wanted, skipped, where.length)
    skipped = skipped.clamp(0, where.length) // BLOCK_BYTES * BLOCK_BYTES
    return local_at(dtype, space, where.start + skipped, wanted.clamp(0, where.length - skipped) // dtype.size)


def _ends(positions: tuple[str, ...]) -> tuple[str, str]:
    return _PIPES[positions[0]][0], _PIPES[positions[-1]][1]


@op(observable=True)
def alloc_tensor(
    positions: tuple[str, ...], layout: Values, state: Values, dtype: DType, space: Space = UB
) -> tuple[TileType, ...]:
    """Takes the next free buffer of a queue. Gives it as a tensor, and then the queue's state."""
    return *local_type(dtype, space), *_indices(len(state))


@alloc_tensor.default
def _next_free(positions: tuple[str, ...], layout: Values, state: Values, dtype: DType, space: Space = UB) -> Values:
    where, (taken, slot) = _layout(layout), map(Num, state[:2])
    if where.buffers.known == 1:
        slot = num(0)
    else:
        (step,) = grid(where.buffers.known or MAX_BUFFERS)
        is_free = ((taken >> (slot + step) % where.buffers) & 1).eq(0)
        slot = (slot + is_free.where(step, MAX_BUFFERS).reduce("min")) % where.buffers
    demand(where.buffers > 0, "bad-operand", "this queue has no buffers", hint="call pipe.init_buffer first")
    text, hint = "all {} buffers of this queue are taken", "call free_tensor, or give the queue more buffers"
    demand(((taken >> slot) & 1).eq(0), "bad-operand", text, where.buffers, hint=hint)
    await_pipe(*_ends(positions)[::-1], where.address(slot).value, False)
    return values(*where.tensor(slot, dtype, space), taken | 1 << slot, (slot + 1) % where.buffers, *state[2:])


@op(observable=True)
def free_tensor(positions: tuple[str, ...], layout: Values, state: Values, tensor: Local) -> tuple[TileType, ...]:
    """Gives a buffer back to its queue. Gives the queue's state."""
    return _indices(len(state))


@free_tensor.default
def _release(positions: tuple[str, ...], layout: Values, state: Values, tensor: Local) -> Values:
    where, taken = _layout(layout), Num(state[0])
    slot = where.slot(tensor, taken)
    signal_pipe(*_ends(positions)[::-1], where.address(slot).value, False)
    return values(taken & ~(1 << slot), *state[1:])


def _ends_of(positions: tuple[str, ...], route: tuple[str, ...]) -> tuple[str, str]:
    return _ends(("VECIN" if route[0] == "GM" else "VECOUT",) if route else positions)


@op(observable=True)
def enque(
    positions: tuple[str, ...], layout: Values, state: Values, tensor: Local, route: tuple[str, ...] = ()
) -> tuple[TileType, ...]:
    """Puts one of a queue's buffers at its back. Gives the queue's state.

    A `route` is two positions, of which one is "GM", between which the data goes in place of the queue's own.
    """
    return _indices(len(state))


@enque.default
def _push(
    positions: tuple[str, ...], layout: Values, state: Values, tensor: Local, route: tuple[str, ...] = ()
) -> Values:
    where, (taken, cursor, count, *waiting) = _layout(layout), map(Num, state)
    slot = where.slot(tensor, taken)
    signal_pipe(*_ends_of(positions, route), where.address(slot).value, False)
    if not waiting:
        demand(((count >> slot) & 1).eq(0), "bad-operand", "this tensor is in the queue already")
        return values(taken, cursor, count | 1 << slot)
    text = f"this queue is full: its depth is {len(waiting)}"
    demand(count < len(waiting), "bad-operand", text, hint="deque first, or give the queue a greater depth")
    count = count.min(len(waiting) - 1)
    return values(taken, cursor, count + 1, *(count.eq(k).where(slot, each) for k, each in enumerate(waiting)))


@op(observable=True)
def deque(
    positions: tuple[str, ...], layout: Values, state: Values, dtype: DType, space: Space = UB,
    route: tuple[str, ...] = (),
) -> tuple[TileType, ...]:  # fmt: skip
    """Takes the buffer at the front of a queue, by a `route` as for `enque`. Gives it, and then the queue's state."""
    return *local_type(dtype, space), *_indices(len(state))


@deque.default
def _pop(
    positions: tuple[str, ...], layout: Values, state: Values, dtype: DType, space: Space = UB,
    route: tuple[str, ...] = (),
) -> Values:  # fmt: skip
    where, (taken, cursor, count, front, *rest) = _layout(layout), map(Num, state)
    demand(count > 0, "bad-operand", "deque on an empty queue", hint="give each deque an enque before it")
    await_pipe(*_ends_of(positions, route), where.address(front).value, False)
    return values(*where.tensor(front, dtype, space), taken, cursor, (count - 1).max(0), *rest, 0)


@op(observable=True)
def deque_in_place(positions: tuple[str, ...], layout: Values, state: Values, tensor: Local) -> tuple[TileType, ...]:
    """Takes a tensor out of a queue of depth 0. Gives the queue's state."""
    return _indices(len(state))


@deque_in_place.default
def _take_out(positions: tuple[str, ...], layout: Values, state: Values, tensor: Local) -> Values:
    where, (taken, cursor, waiting) = _layout(layout), map(Num, state)
    hint = "give each deque an enque before it"
    demand(waiting.ne(0), "bad-operand", "deque on an empty queue", hint=hint)
    slot = where.slot(tensor, taken)
    demand(waiting.eq(0) | ((waiting >> slot) & 1).ne(0), "bad-operand", "this tensor is not in the queue", hint=hint)
    await_pipe(*_ends(positions), where.address(slot).value, False)
    return values(taken, cursor, waiting & ~(1 << slot))


QUERIES = ("get_tensor_count_in_que", "has_tensor_in_que", "vacant_in_que", "has_idle_buffer")


@op(observable=True)
def queue_query(query: str, layout: Values, state: Values) -> TileType:
    """The answer to one of `QUERIES`, as int64."""
    require(query in QUERIES, f"a queue has no {query}")
    return INDEX


@queue_query.default
def _answer(query: str, layout: Values, state: Values) -> Value:
    taken, _, count, *waiting = map(Num, state)
    answers = count, count > 0, count < len(waiting), taken.ne((1 << Num(layout[2])) - 1)
    return answers[QUERIES.index(query)].to(INDEX.dtype).value


@op(observable=True)
def event_id(action: str, source: str, target: str, used: Value, event: Value | None) -> tuple[TileType, ...]:
    """The lowest id that is not `used` between two pipes, and the ids in use after the `action`.

    "alloc" takes that id, "fetch" does not, and "release" gives `event` back.
    """
    return _indices(2)


@event_id.default
def _lowest_unused(action: str, source: str, target: str, used: Value, event: Value | None) -> Values:
    if event:
        return values(event, Num(used) & ~(1 << in_range("an event id", event, 0, EVENT_IDS - 1)))
    lowest = num(EVENT_IDS)
    for candidate in reversed(range(EVENT_IDS)):
        lowest = (Num(used) & 1 << candidate).eq(0).where(candidate, lowest)
    demand(lowest < EVENT_IDS, "bad-operand", f"all event ids from {source} to {target} are in use", hint="release one")
    return values(lowest, Num(used) | 1 << lowest if action == "alloc" else used)
