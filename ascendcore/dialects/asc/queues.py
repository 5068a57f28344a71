"""The pipe that hands out the on-chip memories, with its queues and plain buffers."""

import operator
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import HardEvent, TPosition, chip_position, name_in, pipes_of
from ascendcore.dialects.asc.objects import State, Unique, expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.scalar import PlainValue, integer
from ascendcore.dialects.asc.tensors import LocalTensor, local
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.frontend import Cell
from ascendcore.ir import DType, Value, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ops import instructions
from ascendcore.ops.instructions.handles import POSITIONS, LocalView
from ascendcore.ops.instructions.numbers import Num, demand
from ascendcore.ops.instructions.pools import Pool

__all__ = ["TBuf", "TBufPool", "TPipe", "TQue", "TQueBind", "get_tpipe_ptr"]

_LAYOUT, _TENSOR = 3, len(LocalView._fields)
"""How many values each takes."""


class _Memory(Unique):
    """What a pipe can give bytes to."""

    def __init__(self, positions: tuple[str, ...], depth: int | None) -> None:
        self._positions, values = positions, instructions.queue(positions, depth)
        self._space = core().space(positions[0])
        self._layout, self._state = Cell(State(values[:_LAYOUT])), Cell(State(values[_LAYOUT:]))

    @property
    def _operands(self) -> tuple[Values, Values]:
        return self._layout.get().values, self._state.get().values

    def _fill(self, used: Values, count: object, length: object) -> Values:
        """Takes buffers from a pipe or a pool. Gives its next byte and its count of buffers."""
        space, number = self._space, None if count is None else integer(count)
        values = instructions.init_buffer(used, *self._operands, number, integer(length), space.size, space)
        after, state = len(used), len(used) + _LAYOUT
        self._layout.set(State(values[after:state]))
        self._state.set(State(values[state:]))
        return values[:after]


class TBuf(_Memory):
    def __init__(self, pos: object = None) -> None:
        super().__init__((chip_position(pos),), None)

    def _tensor(self, dtype: DataType, size: Value | None, start: Value | None) -> LocalTensor:
        operand = instructions.buffer_tensor(self._operands[0], element_type(dtype), size, start, self._space)
        return LocalTensor.at(self._positions[0], operand)

    def get(self, dtype: DataType, len: object = None, shape: Any = None) -> LocalTensor:
        tensor = self._tensor(dtype, integer(len) if isinstance(len, PlainValue) or len else None, None)
        tensor.shape = tuple(shape) if isinstance(shape, list | tuple) else shape and (shape,)
        return tensor

    def get_with_offset(self, size: object, buf_offset: object, dtype: DataType) -> LocalTensor:
        return self._tensor(dtype, integer(size), integer(buf_offset))

    def alloc_tensor(self, dtype: DataType) -> LocalTensor:
        return self.get(dtype)

    def free_tensor(self, tensor: LocalTensor) -> None:
        local("tensor", tensor, self._space.name)


class TQueBind(_Memory):
    """At a depth of 0, `alloc_tensor` and `deque` work in place: they take a tensor, and not a dtype."""

    def __init__(self, src: object = TPosition.VECIN, dst: object = TPosition.VECIN, depth: Any = 0, mask: int = 0):
        ends = dict.fromkeys(each for each in (src, dst) if name_in(TPosition, each) != "GM") or [src]
        self._depth = int(depth)
        positions = tuple(map(chip_position, ends))  # between two memories, the buffers lie in the second
        super().__init__(tuple(each for each in positions if POSITIONS[each] == POSITIONS[positions[-1]]), self._depth)

    def _take(self, spec: Any, dtype: object, *more: object) -> LocalTensor:
        values = spec(self._positions, *self._operands, element_type(dtype), self._space, *more)
        self._state.set(State(values[_TENSOR:]))
        return LocalTensor.at(self._positions[0], values[:_TENSOR])

    def _give(self, spec: Any, tensor: object, *more: object) -> None:
        operand = local("tensor", tensor, self._space.name)
        self._state.set(State(spec(self._positions, *self._operands, operand, *more)))

    def _in_place(self, given: object) -> LocalTensor | None:
        text = f"a queue of depth {self._depth} takes a {'dtype' if self._depth else 'tensor'} here, not {given!r}"
        require(isinstance(given, LocalTensor) != bool(self._depth), text, "only queues of depth 0 work in place")
        return given if isinstance(given, LocalTensor) else None

    def alloc_tensor(self, dtype: object = None, *, tensor: object = None) -> LocalTensor | None:
        if (target := self._in_place(tensor or dtype)) is None:
            return self._take(instructions.alloc_tensor, dtype)
        target.set_addr_with_offset(self._take(instructions.alloc_tensor, target.dtype), 0)
        return None

    def free_tensor(self, tensor: LocalTensor) -> None:
        self._give(instructions.free_tensor, tensor)

    def enque(self, tensor: LocalTensor, src_user_pos: object = None, dst_user_pos: object = None) -> None:
        self._give(instructions.enque, tensor, _route(src_user_pos, dst_user_pos))

    def deque(
        self, dtype: object = None, src_user_pos: object = None, dst_user_pos: object = None, *, tensor: object = None
    ) -> LocalTensor | None:
        route = _route(src_user_pos, dst_user_pos)
        if (target := self._in_place(tensor or dtype)) is None:
            return self._take(instructions.deque, dtype, route)
        require(not route, "a deque in place takes no positions")
        self._give(instructions.deque_in_place, target)
        return None

    def _ask(self, query: str, dtype: DType = dtypes.bool_) -> PlainValue:
        require(self._depth, f"a queue of depth 0 has no {query}")
        return PlainValue(ops.cast(instructions.queue_query(query, *self._operands), dtype))

    def get_tensor_count_in_que(self) -> PlainValue:
        return self._ask("get_tensor_count_in_que", dtypes.int32)

    def has_tensor_in_que(self) -> PlainValue:
        return self._ask("has_tensor_in_que")

    def vacant_in_que(self) -> PlainValue:
        return self._ask("vacant_in_que")

    def has_idle_buffer(self) -> PlainValue:
        return self._ask("has_idle_buffer")


def _route(source: object, target: object) -> tuple[str, ...]:
    if source is None and target is None:
        return ()
    route = name_in(TPosition, source), name_in(TPosition, target)
    is_known = sorted(route) in (["GM", "VECIN"], ["GM", "VECOUT"])
    require(is_known, "the positions must be GM and one of VECIN and VECOUT, not {} and {}".format(*route))
    return route


class TQue(TQueBind):
    def __init__(self, pos: object = TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        super().__init__(pos, pos, depth)


class TBufPool(Unique):
    def __init__(self, pos: object = None, buf_id_size: int = 4) -> None:
        position, self._most = chip_position(pos), operator.index(buf_id_size)
        self._space, self._state = core().space(position), Cell(State(instructions.pool(position, self._most)))
        require(self._space.name in ("UB", "L1"), f"a pool lies in the unified buffer or L1, not at {position}")

    def _fill(self, owner: Value, length: object, shared: object) -> Value:
        """Takes memory from a pipe or a pool. Gives its next byte."""
        space, other = self._space, () if shared is None else self._member("share_buf", shared, TBufPool)._now
        next_byte, *state = instructions.init_pool(owner, self._now, integer(length), other, space.size, space)
        self._state.set(State(tuple(state)))
        return next_byte

    @property
    def _now(self) -> Values:
        return self._state.get().values

    def _member(self, what: str, given: object, *kinds: Any) -> Any:
        member = expect(what, given, *kinds)
        require(
            member._space == self._space, f"{what} lies in {member._space.name}, and the pool in {self._space.name}"
        )
        return member

    def _advance(self, next_byte: Value, buffers: Value) -> None:
        state = Pool(*self._now)
        start, end = Num(state.start), Num(state.end)
        hint = "give it some with init_buf_pool, and again after each reset"
        demand(end > start, "bad-operand", "this pool has no memory", hint=hint)
        text, hint = "the pool's buffers need {} bytes, and it has {}", "make the pool larger"
        demand(end.eq(start) | (end >= next_byte), "ub-overflow", text, Num(next_byte) - start, end - start, hint=hint)
        text = f"this pool can have {self._most} buffers, not {{}}"
        demand(Num(buffers) <= self._most, "bad-operand", text, buffers, hint="raise its buf_id_size")
        self._state.set(State(state._replace(next_byte=next_byte, buffers=buffers)))

    def _init_queue(self, que: object, num: object, len: object) -> None:
        self._advance(*self._member("que", que, TQueBind)._fill(self._now[:2], num, len))

    def _init_plain(self, buf: object, len: object) -> None:
        self._advance(*self._member("buf", buf, TBuf)._fill(self._now[:2], None, len))

    init_buffer = overloaded("init_buffer", _init_queue, _init_plain)

    def init_buf_pool(self, buf_pool: object, len: object = 0, share_buf: object = None) -> None:
        state = Pool(*self._now)
        self._advance(
            self._member("buf_pool", buf_pool, TBufPool)._fill(state.next_byte, len, share_buf), state.buffers
        )

    def reset(self) -> None:
        self._state.set(State(instructions.pool_reset(self._now)))


class TPipe(Unique):
    def __init__(self) -> None:
        require(core().pipe.peek() is None, "a kernel has one TPipe", "find it with asc.get_tpipe_ptr()")
        no_bytes, no_buffers, no_events = instructions.pipe()
        self._buffers, self._no_events = Cell(State((no_buffers,))), State((no_events,))
        self._bytes = {name: Cell(State((no_bytes,)), "bytes_used") for name in POSITIONS.values()}
        self._events = {pipes_of(event): Cell(self._no_events, "event_ids") for event in HardEvent}
        core().pipe.set(self)

    def assigned_to(self, name: str) -> None:
        current().name(self._used("UB")[0], name)
        super().assigned_to(name)

    def _used(self, memory: str) -> Values:
        return *self._bytes[memory].get().values, *self._buffers.get().values

    def init_buffer(self, que: object = None, num: object = 0, len: object = 0, *, buf: object = None) -> None:
        """For a `TBuf`, `num` is its bytes."""
        kinds: Any = TQueBind, TBuf
        target = expect("the first argument", buf if que is None else que, *kinds)
        if isinstance(target, TBuf):
            require(not isinstance(len, PlainValue) and len == 0, "a TBuf has one size", "give its bytes as num")
        used = self._used(target._space.name)
        next_byte, buffers = target._fill(used, *((None, num) if isinstance(target, TBuf) else (num, len)))
        self._bytes[target._space.name].set(State((next_byte,)))
        self._buffers.set(State((buffers,)))

    def init_buf_pool(self, buf_pool: object, len: object = 0, share_buf: object = None) -> None:
        pool = expect("buf_pool", buf_pool, TBufPool)
        used = self._bytes[pool._space.name]
        used.set(State((pool._fill(used.get().values[0], len, share_buf),)))

    def _event_id(self, action: str, event: object, given: Value | None = None) -> PlainValue:
        cell = self._events[pipes := pipes_of(event)]
        number, used = instructions.event_id(action, *pipes, cell.get().values[0], given)
        cell.set(State((used,)))
        return PlainValue(ops.cast(number, dtypes.int32))

    def alloc_event_id(self, event: object = HardEvent.V_S) -> PlainValue:
        return self._event_id("alloc", event)

    def fetch_event_id(self, event: object = HardEvent.V_S) -> PlainValue:
        return self._event_id("fetch", event)

    def release_event_id(self, id: object, event: object = HardEvent.V_S) -> None:
        self._event_id("release", event, integer(id))

    def _start_again(self, method: str) -> None:
        no_bytes, no_buffers = instructions.pipe_reset(self._used("UB"), method)
        self._buffers.set(State((no_buffers,)))
        for cell in self._bytes.values():
            cell.set(State((no_bytes,)))
        for cell in self._events.values():
            if cell.peek() is not self._no_events:
                cell.set(self._no_events)

    def init(self) -> None:
        self._start_again("init")

    def reset(self) -> None:
        self._start_again("reset")

    def destroy(self) -> None:
        self._start_again("destroy")


def get_tpipe_ptr() -> TPipe:
    pipe = core().pipe.get()
    require(pipe is not None, "this kernel has no TPipe yet", "make one with asc.TPipe()")
    return expect("the pipe", pipe, TPipe)
