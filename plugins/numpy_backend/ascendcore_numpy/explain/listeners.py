"""The hooks of `explain`. Each hands what it hears to the `Watch` of the running launch."""

import functools
from typing import Any

from ascendcore.estimate import Allocation
from ascendcore.ir import DType, Kernel, Op
from ascendcore_numpy.batch import Array, Ctx, Wrapping
from ascendcore_numpy.events import Access
from ascendcore_numpy.explain import hook, wrapper
from ascendcore_numpy.explain.launches import Watch, running

_BLOCK_BYTES = 32


def _watch(ctx: Ctx) -> Watch:
    return running[id(ctx.state.run.launch)]


@hook
def access(access: Access) -> None:
    watch = _watch(access.ctx)
    watch.costs.move(access)
    if watch.maps and not access.is_on_chip:
        watch.maps.add(access)
        if access.boxes is None and access.outside is not None and access.first_live(access.outside):
            watch.faults.add(("outside", access.location))


@hook
def flagged(access: Access, name: str, offsets: Array) -> None:
    watch = _watch(access.ctx)
    if watch.maps:
        watch.maps.flag(access, name, offsets)
        watch.faults.add((name, access.location))


@wrapper
def binary(ctx: Ctx) -> Wrapping[Array]:
    _watch(ctx).costs.compute(ctx)
    return (yield)


unary = compare = select = reduce = scan = binary


@wrapper
def dot(ctx: Ctx) -> Wrapping[Array]:
    _watch(ctx).costs.multiply(ctx)
    return (yield)


@functools.lru_cache(maxsize=16)
def _times(kernel: Kernel) -> dict[Op, int]:
    return {op: time for time, op in enumerate(kernel.body.walk())}


def _reserve(ctx: Ctx, name: str, space: Any, length: int, copies: int = 1, address: int | None = None) -> None:
    """It lasts to the kernel's end. Of tensors at one address, or buffers of one line, the largest counts."""
    kernel, reserved, op = ctx.walker.source, _watch(ctx).reserved, ctx.op.origin
    times, size = _times(kernel), -(-length // _BLOCK_BYTES) * _BLOCK_BYTES * copies
    key = op if address is None else (space.name, address)
    if key not in reserved or reserved[key].size < size:
        reserved[key] = Allocation(name, space.name, size, times.get(op, 0), len(times), op.location, copies)


@wrapper
def init_buffer(ctx: Ctx, buffers: Array | None, length: Array, space: Any) -> Wrapping[Any]:
    copies = 1 if buffers is None else int(buffers.max())
    _reserve(ctx, "a buffer" if buffers is None else "a queue", space, int(length.max()), copies)
    return (yield)


@wrapper
def local_tensor(ctx: Ctx, dtype: DType, address: Array, size: Array, space: Any) -> Wrapping[Any]:
    name = next(filter(None, map(ctx.walker.source.names.get, ctx.op.origin.results)), "a tensor")
    _reserve(ctx, f"{name}: {dtype}[{size.max()}]", space, int(size.max()) * dtype.size, address=int(address.max()))
    return (yield)
