from functools import partial
from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import on_cores, tensor_at

_X = np.arange(16, dtype=np.int32)


def _queue(buffers: int) -> tuple[Any, Any]:
    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 2)
    pipe.init_buffer(queue, buffers, 32)
    return pipe, queue


def _first_in_first_out(x: Any, counts: Any) -> None:
    (pipe, queue), spare = _queue(2), asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(spare, 64)
    doubled, answers = spare.get(asc.int32), []
    for half in range(2):
        tensor = queue.alloc_tensor(asc.int32)
        asc.data_copy(tensor, tensor_at(x + 8 * half), 8)
        queue.enque(tensor)
        answers += [queue.get_tensor_count_in_que(), queue.has_idle_buffer()]
    for half in (1, 0):
        tensor = queue.deque(asc.int32)
        asc.muls(doubled[8 * half], tensor, 2, 8)
        queue.free_tensor(tensor)
    taken, event = pipe.alloc_event_id(asc.HardEvent.V_MTE3), pipe.fetch_event_id(asc.HardEvent.V_MTE3)
    asc.set_flag(asc.HardEvent.V_MTE3, event)
    asc.wait_flag(asc.HardEvent.V_MTE3, event)
    asc.data_copy(tensor_at(x), doubled, 16)
    for k, answer in enumerate([*answers, queue.has_idle_buffer(), taken, event, doubled.get_phy_addr()]):
        tensor_at(counts).set_value(k, answer)
    pipe.reset()


def deque() -> Cases:
    counts = np.array([1, 1, 2, 0, 1, 0, 1, 64], np.int32)
    run = partial(on_cores, 1, _first_in_first_out, _X, np.full_like(counts, -1))
    yield Scenario("first in, first out", run, [np.roll(_X, 8) * 2, counts])
    run = partial(on_cores, 1, lambda *_: _queue(1)[1].deque(asc.int32), _X, _X)
    yield Scenario("an empty queue", run, fault="bad-operand")


def _in_place(x: Any, _: Any) -> None:
    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 0)
    pipe.init_buffer(queue, 2, 32)
    tensors = [asc.LocalTensor(asc.int32) for _ in range(2)]
    for half, tensor in enumerate(tensors):
        queue.alloc_tensor(tensor)
        asc.data_copy(tensor, tensor_at(x + 8 * half), 8)
        queue.enque(tensor)
    for half, tensor in enumerate(reversed(tensors)):
        queue.deque(tensor)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(tensor_at(x + 8 * half), tensor, 8)
        queue.free_tensor(tensor)


def deque_in_place() -> Cases:
    yield Scenario("last in, first out", partial(on_cores, 1, _in_place, _X, _X), [np.roll(_X, 8), _X])


def _through_pools(x: Any, out: Any) -> None:
    """What goes in by a slice through one pool comes out of the other, which shares its memory, as two strips."""
    pipe, pools = asc.TPipe(), [asc.TBufPool(asc.TPosition.VECCALC) for _ in range(2)]
    buffers = [asc.TBuf(asc.TPosition.VECCALC) for _ in pools]
    for pool, shared, buffer in zip(pools, (None, pools[0]), buffers, strict=True):
        pipe.init_buf_pool(pool, 256, shared)
        pool.init_buffer(buffer, 256)
    slices = [asc.SliceInfo(0, 63, 0, 4, 64)], [asc.SliceInfo(1, 67, 3, 4, 70)]
    asc.data_copy(buffers[0].get(asc.int32), tensor_at(x), *slices, 1)
    pools[0].reset()
    asc.data_copy(tensor_at(out), buffers[1].get(asc.int32), asc.Nz2NdParamsFull(1, 2, 32, 1, 2, 32, 1))


def init_pool() -> Cases:
    x = np.arange(70, dtype=np.int32)
    expected = np.r_[x[1:33], x[36:68]].reshape(2, 2, 16).swapaxes(0, 1)
    yield Scenario("two share their memory", partial(on_cores, 1, _through_pools, x, expected * 0), [x, expected])
