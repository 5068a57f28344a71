"""State for each element of a storage, which takes memory only where it is touched."""

import mmap
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from ascendcore.backend import Buffer
from ascendcore_numpy.batch import Array, Ctx, per_batch, per_launch
from ascendcore_numpy.events import Access

_WIDEST = 8
_SMALL_BYTES = 1 << 26


def _zeros(count: int, dtype: np.dtype[np.generic]) -> Array:
    """NumPy asks for huge pages, of which a sparse access to a large tensor would fill one for each row."""
    size = count * dtype.itemsize
    return np.zeros(count, dtype) if size <= _SMALL_BYTES else np.frombuffer(mmap.mmap(-1, size), dtype)


class Elements:
    """Named arrays with a cell for each element, of the narrowest type by which the storage has been accessed."""

    def __init__(self, span: range, dtype: type[np.generic]) -> None:
        self.span = span
        """The addresses of the storage."""
        self._first, self._width = span.start - span.start % _WIDEST, _WIDEST
        self._dtype = np.dtype(dtype)
        self._arrays: dict[Hashable, Array] = {}

    def __contains__(self, name: Hashable) -> bool:
        return name in self._arrays

    def __getitem__(self, name: Hashable) -> Array:
        if name not in self._arrays:
            words = -((self._first - self.span.stop) // _WIDEST)
            self._arrays[name] = _zeros(words * _WIDEST // self._width, self._dtype)
        return self._arrays[name]

    def cells(self, buffer: Buffer, offsets: Array) -> Iterator[Array]:
        """The first cell of each element, then the second if elements cover several, and so on."""
        size = buffer.dtype.size
        if size < self._width:
            self._arrays = {name: array.repeat(self._width // size) for name, array in self._arrays.items()}
            self._width = size
        origin, parts = (buffer.address - self._first) // self._width, size // self._width
        scaled = offsets if parts == 1 else offsets * parts
        return (scaled + (origin + part) if origin + part else scaled for part in range(parts))


def element_state(dtype: type[np.generic]) -> Callable[[Access], Elements]:
    """A check's own way to the cells of what an access reaches. Arguments that overlap share theirs."""

    def of_arguments(ctx: Ctx) -> dict[int, Elements]:
        groups = _overlapping(ctx.state.run.launch.buffers)
        return {handle: shared for span, handles in groups for shared in [Elements(span, dtype)] for handle in handles}

    def on_chip(_: Ctx) -> dict[int, Elements]:
        return {}

    def find(access: Access) -> Elements:
        known = per_batch(access.ctx, on_chip) if access.is_on_chip else per_launch(access.ctx, of_arguments)
        if access.handle not in known:
            known[access.handle] = Elements(access.buffer.bytes, dtype)
        return known[access.handle]

    return find


def _overlapping(buffers: tuple[Buffer, ...]) -> list[tuple[range, list[int]]]:
    """Each run of addresses, with the handles of the buffers that make it up."""
    groups: list[tuple[range, list[int]]] = []
    for handle in sorted(range(len(buffers)), key=lambda handle: buffers[handle].bytes.start):
        span, handles = buffers[handle].bytes, [handle]
        if groups and span.start < groups[-1][0].stop:
            before, others = groups.pop()
            span, handles = range(before.start, max(before.stop, span.stop)), [*others, handle]
        groups.append((span, handles))
    return groups
