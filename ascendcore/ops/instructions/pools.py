"""Pools, which hand out a part of a memory as the pipe does. Several may share one part, and take turns in it."""

from typing import Generic, NamedTuple, TypeVar

from ascendcore.diagnostics import require
from ascendcore.ir import TileType, Value, Values, op
from ascendcore.ir.dtypes import Space
from ascendcore.ops._rules import INDEX
from ascendcore.ops.instructions.handles import BLOCK_BYTES, UB, in_words
from ascendcore.ops.instructions.numbers import Num, demand, in_range, values
from ascendcore.ops.instructions.sync import pipe_barrier

T = TypeVar("T")

_MAX_BUFFERS = 16


class Pool(NamedTuple, Generic[T]):
    """The state of a pool. Its first two fields are those that `init_buffer` takes of a pipe."""

    next_byte: T
    buffers: T
    start: T
    end: T


_STATE = (INDEX,) * len(Pool._fields)
_EMPTY = (0,) * len(Pool._fields)


@op(observable=True)
def pool(position: str, buffers: int) -> tuple[TileType, ...]:
    """A pool with no memory, for at most so many `buffers`: its next byte, its count of buffers, its start and end."""
    require(0 < buffers <= _MAX_BUFFERS, f"a pool can have 1 to {_MAX_BUFFERS} buffers, not {buffers}")
    return _STATE


@op(observable=True)
def pool_reset(pool: Values) -> tuple[TileType, ...]:
    """Waits for the work in a pool's buffers, which stay where they are. Gives the state of a pool with no memory."""
    return _STATE


pool.default_rule = lambda position, buffers: values(*_EMPTY)


@pool_reset.default
def _drain(pool: Values) -> Values:
    pipe_barrier("ALL")
    return values(*_EMPTY)


@op(observable=True)
def init_pool(
    owner: Value, pool: Values, length: Value, shared: Values, limit: int = UB.size, space: Space = UB
) -> tuple[TileType, ...]:
    """Gives a pool `length` bytes from `owner`, the next byte of a pipe or a pool. Or it gets those of a `shared` pool.

    Gives the owner's next byte, and the pool's state.
    """
    return INDEX, *_STATE


@init_pool.default
def _carve(
    owner: Value, pool: Values, length: Value, shared: Values, limit: int = UB.size, space: Space = UB
) -> Values:
    size = in_range("the length of a pool", length, 1, 2**32 - 1).ceil_div(BLOCK_BYTES) * BLOCK_BYTES
    if shared:
        other = Pool(*map(Num, shared))
        text = "a pool of {} bytes cannot share the memory of one that has {}"
        demand(size <= other.end - other.start, "bad-operand", text, size, other.end - other.start)
        return values(owner, other.start, 0, other.start, other.end)
    end = size + owner
    text = f"with this pool of {{}} bytes the buffers need {{}}, but {in_words(space)} has {limit} for them"
    demand(end <= limit, "ub-overflow", text, size, end, hint="use smaller tiles, or let pools share their memory")
    return values(end, owner, 0, owner, end)
