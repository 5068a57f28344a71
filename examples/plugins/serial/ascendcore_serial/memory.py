"""Memory, one lane at a time."""

import functools
from collections.abc import Iterator

import numpy as np

from ascendcore.backend import Buffer, faults
from ascendcore.ir import DType, Shape
from ascendcore_serial.machine import Array, Arrays, Ctx, hook
from ascendcore_serial.tiles import arithmetic


def _typed(ctx: Ctx, handle: int) -> Buffer:
    """A handle has no type here: each op takes it from the IR."""
    return ctx.state.buffers[handle].retyped(ctx.op.args["buffer"].dtype.pointee)


def _cells(ctx: Ctx, buffer: Array, offsets: Array, mask: Array | None) -> Iterator[tuple[Shape, Array]]:
    """Each live lane, with its element of memory as an array of rank 0. Lanes that fault are reported."""
    opened = functools.cache(lambda handle: (typed := _typed(ctx, handle), typed.storage()))
    handles = np.broadcast_to(buffer, offsets.shape)
    for lane in np.ndindex(offsets.shape) if mask is None else map(tuple, np.argwhere(mask).tolist()):
        (memory, storage), offset = opened(handles.item(lane)), offsets.item(lane)
        if ctx.op.spec.effects.writes and not memory.writable:
            ctx.state.report(faults.read_only(ctx.op, memory))
        elif memory.start <= offset < memory.stop:
            yield lane, storage[offset - memory.start, ...]
        else:
            ctx.state.report(faults.outside_storage(ctx.op, memory, offset))


@hook
def load(ctx: Ctx, buffer: Array, offsets: Array, mask: Array | None, other: Array | None) -> Array:
    loaded = np.zeros(offsets.shape, ctx.op.result.dtype.numpy)
    for lane, cell in _cells(ctx, buffer, offsets, mask):
        loaded[lane] = cell
    return loaded if mask is None or other is None else np.where(mask, loaded, other)


@hook
def store(ctx: Ctx, buffer: Array, offsets: Array, tile: Array, mask: Array | None) -> None:
    for lane, cell in _cells(ctx, buffer, offsets, mask):
        cell[()] = tile[lane]


@hook
def atomic(ctx: Ctx, fn: str, buffer: Array, offsets: Array, tile: Array, mask: Array | None) -> Array:
    old = np.zeros_like(tile)
    for lane, cell in _cells(ctx, buffer, offsets, mask):
        old[lane] = cell
        cell[()] = tile[lane] if fn == "xchg" else arithmetic(fn, ctx.op.result.dtype, cell, tile[lane])
    return old


@hook
def atomic_cas(ctx: Ctx, buffer: Array, offsets: Array, expected: Array, tile: Array, mask: Array | None) -> Array:
    old = np.zeros_like(tile)
    for lane, cell in _cells(ctx, buffer, offsets, mask):
        old[lane] = cell
        if cell.tobytes() == expected[lane].tobytes():
            cell[()] = tile[lane]
    return old


@hook
def alloc(ctx: Ctx, key: int, dtype: DType, space: str, size: int, banks: int) -> Arrays:
    memory = np.frombuffer(ctx.state.core.memory(key, banks * size * dtype.size), dtype.numpy)
    ctx.state.buffers.append(Buffer(space, dtype, memory.ctypes.data, 0, len(memory), writable=True, owner=memory))
    return np.array(len(ctx.state.buffers) - 1, np.int32), np.array(0, np.int64)


@hook
def retype(buffer: Array) -> Array:
    return buffer


@hook
def buffer_address(ctx: Ctx, buffer: Array) -> Array:
    return np.array([_typed(ctx, handle).address for handle in buffer.flat], np.int64).reshape(buffer.shape)


@hook
def find_buffer(ctx: Ctx, address: Array) -> Array:
    known = ctx.state.launch.buffers
    holders = [(each.bytes.start <= address) & (address < each.bytes.stop) for each in known]
    return np.select(holders, range(len(known)), len(known) - 1).astype(np.int32)
