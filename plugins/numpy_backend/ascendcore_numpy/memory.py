"""Accesses at any addresses, checked lane by lane."""

from collections.abc import Iterator

import numpy as np

from ascendcore.backend import faults
from ascendcore_numpy.batch import Array, Ctx, accessed, at, first_true, hook, selector
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.shadows import moved


def accesses(
    ctx: Ctx, kind: AccessKind, buffer: Array, offsets: Array, mask: Array | None, values: Array | None = None
) -> Iterator[tuple[Array, Array, Array | None]]:
    """For each buffer that is reached: its storage, each lane's place in it, and the lanes to use (None for all).

    Lanes that fault are reported and left out.
    """
    batch = ctx.state
    buffer = buffer.reshape(*buffer.shape, *(1,) * (offsets.ndim - buffer.ndim))
    numbers = np.unique(buffer).tolist() if buffer.size > 1 else [buffer.item()]
    for number in numbers:
        memory = accessed(ctx, number)
        argument, storage = memory.buffer, memory.storage
        places = offsets - argument.start if argument.start else offsets
        live = np.ones((1,) * offsets.ndim, bool) if mask is None else mask
        live = live & (buffer == number) if len(numbers) > 1 else live
        if announce := ctx.walker.listeners.get("access"):
            lanes = mask if len(numbers) == 1 else live if mask is None else moved(live, lambda marks: marks, mask)
            announce(access=Access(ctx, kind, argument, number, offsets, lanes, values))
        if kind is not AccessKind.LOAD and not argument.writable:
            if live.any():
                batch.report(faults.read_only(ctx.op, argument), first_true(live)[0])
            continue
        if places.view(np.uint64).max() >= len(storage):
            inside = places.view(np.uint64) < len(storage)
            if (outside := live & ~inside).any():
                lane = first_true(outside)
                batch.report(faults.outside_storage(ctx.op, argument, at(offsets, lane), ctx.walker.source), lane[0])
            live, places = live & inside, np.where(inside, places, 0)
        if len(storage):
            yield storage, places, None if live.all() else live


@hook
def load(ctx: Ctx, buffer: Array, offsets: Array, mask: Array | None, other: Array | None) -> Array:
    loaded = np.zeros((1,) * offsets.ndim, ctx.op.result.dtype.numpy)
    if mask is not None and other is not None and not mask.all():
        loaded = np.where(mask, loaded, other)
    for storage, places, live in accesses(ctx, AccessKind.LOAD, buffer, offsets, mask):
        loaded = storage.take(places) if live is None else np.where(live, storage.take(places), loaded)
    return loaded


@hook
def store(ctx: Ctx, buffer: Array, offsets: Array, tile: Array, mask: Array | None) -> None:
    shape = ctx.op.args["offsets"].shape
    for storage, places, live in accesses(ctx, AccessKind.STORE, buffer, offsets, mask, tile):
        programs = max(len(places), len(tile), 1 if live is None else len(live))
        flat = selector(live, shape, programs)
        # Flat arrays, since only for those does NumPy promise that the last of equal indices wins.
        storage[flat(places)] = flat(tile)
