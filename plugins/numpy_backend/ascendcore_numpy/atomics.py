"""Atomics for a whole batch, with the results of taking its lanes one by one."""

from collections.abc import Callable, Iterator

import numpy as np

from ascendcore_numpy.batch import Array, Ctx, expand, hook
from ascendcore_numpy.elementwise import UFUNCS
from ascendcore_numpy.events import AccessKind
from ascendcore_numpy.memory import accesses

_UFUNCS = {**UFUNCS, "fmin": np.fmin, "fmax": np.fmax}


def _update(
    ctx: Ctx, buffer: Array, offsets: Array, mask: Array | None, operands: list[Array], apply: Callable[..., Array]
) -> Array:
    """`apply(storage, places, *operands)` gets flat arrays of the live lanes, and gives their old values."""
    shape, programs = ctx.op.result.shape, len(ctx.state)
    old = np.zeros((programs, *shape), operands[0].dtype)
    for storage, places, live in accesses(ctx, AccessKind.ATOMIC, buffer, offsets, mask, operands[-1]):
        chosen = ... if live is None else expand(live, shape, programs)
        lanes = [expand(array, shape, programs)[chosen] for array in (places, *operands)]
        if lanes[0].size:
            old[chosen] = apply(storage, *(array.ravel() for array in lanes)).reshape(lanes[0].shape)
    return old


class _Queues:
    """The lanes at each address, in order."""

    def __init__(self, places: Array) -> None:
        self._lanes = np.argsort(places, kind="stable")
        _, self._firsts, self._lengths = np.unique(places[self._lanes], return_index=True, return_counts=True)
        self.are_few = len(self._lengths) < self._lengths.max()

    def each_address(self) -> list[Array]:
        return np.split(self._lanes, self._firsts[1:])

    def each_round(self) -> Iterator[Array]:
        """The first lane at every address, then the second, and so on."""
        positions, left = self._firsts, self._lengths
        while len(positions):
            yield self._lanes[positions]
            more = left > 1
            positions, left = positions[more] + 1, left[more] - 1


def _in_rounds(queues: _Queues, storage: Array, places: Array, new: Callable[[Array, Array], Array]) -> Array:
    old = np.empty(len(places), storage.dtype)
    for lanes in queues.each_round():
        old[lanes] = found = storage[places[lanes]]
        storage[places[lanes]] = new(found, lanes)
    return old


@hook
def atomic(ctx: Ctx, fn: str, buffer: Array, offsets: Array, tile: Array, mask: Array | None) -> Array:
    ufunc = _UFUNCS.get(fn)

    def apply(storage: Array, places: Array, values: Array) -> Array:
        if ufunc and not ctx.walker.liveness.is_used(ctx.op.result):
            ufunc.at(storage, places, values)
            return values
        queues = _Queues(places)
        if not queues.are_few:
            return _in_rounds(queues, storage, places, lambda old, at: ufunc(old, values[at]) if ufunc else values[at])
        old = np.empty_like(values)
        for lanes in queues.each_address():
            place = places[lanes[0]]
            history = np.concatenate((storage[place : place + 1], values[lanes]))
            history = ufunc.accumulate(history, dtype=history.dtype) if ufunc else history
            old[lanes], storage[place] = history[:-1], history[-1]
        return old

    return _update(ctx, buffer, offsets, mask, [tile], apply)


@hook
def atomic_cas(ctx: Ctx, buffer: Array, offsets: Array, expected: Array, tile: Array, mask: Array | None) -> Array:
    bits = f"u{tile.itemsize}"

    def apply(storage: Array, places: Array, wanted: Array, values: Array) -> Array:
        def new(old: Array, at: Array) -> Array:
            return np.where(old.view(bits) == wanted[at].view(bits), values[at], old)

        return _in_rounds(_Queues(places), storage, places, new)

    return _update(ctx, buffer, offsets, mask, [expected, tile], apply)
