"""State for each element of a storage, which takes memory only where it is touched."""

import functools
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from ascendcore.backend import Buffer
from ascendcore_numpy.batch import Array, Ctx, per_batch, per_launch
from ascendcore_numpy.events import Access

_WIDEST = 8
_PAGE_BYTES = 1 << 10
_UNPAGED_BYTES = 1 << 25


class Elements:
    """Named arrays with a cell for each element, of the narrowest type by which the storage has been accessed.

    Of a large storage they hold only the pages that have been touched, in the order of their first touch.
    """

    def __init__(self, span: range, dtype: type[np.generic]) -> None:
        self._first, self._width = span.start - span.start % _WIDEST, _WIDEST
        self._dtype = dtype
        self._arrays: dict[Hashable, Array] = {}
        self._pages, self._is_paged = -((self._first - span.stop) // _PAGE_BYTES), len(span) > _UNPAGED_BYTES
        self._used = self._room = 1 if self._is_paged else self._pages

    @functools.cached_property
    def _places(self) -> Array:
        """Where each page is in the arrays. No page is at 0."""
        return np.zeros(self._pages, np.int64)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._arrays

    def __getitem__(self, name: Hashable) -> Array:
        if name not in self._arrays:
            self._arrays[name] = np.zeros(self._room * _PAGE_BYTES // self._width, self._dtype)
        return self._arrays[name]

    def cells(self, buffer: Buffer, offsets: Array) -> Iterator[Array]:
        """The first cell of each element, then the second if elements cover several, and so on."""
        size = buffer.dtype.size
        if size < self._width:
            self._arrays = {name: array.repeat(self._width // size) for name, array in self._arrays.items()}
            self._width = size
        origin, parts = (buffer.address - self._first) // self._width, size // self._width
        scaled = offsets if parts == 1 else offsets * parts
        return (self._paged(scaled + (origin + part) if origin + part else scaled) for part in range(parts))

    def _paged(self, cells: Array) -> Array:
        if not self._is_paged:
            return cells
        bits = (_PAGE_BYTES // self._width).bit_length() - 1
        pages = cells >> bits
        if len(new := pages[self._places.take(pages) == 0]):
            new = np.unique(new[np.append(True, new[1:] != new[:-1])])
            self._places[new] = np.arange(self._used, self._used + len(new))
            self._used += len(new)
        if self._used > self._room:
            self._room = min(2 * self._used, len(self._places) + 1)
            for name in list(self._arrays):
                old = self._arrays.pop(name)
                self[name][: len(old)] = old
        moved: Array = self._places.take(pages) << bits | cells & (1 << bits) - 1
        return moved


def element_state(dtype: type[np.generic]) -> Callable[[Access], Elements]:
    """A check's own way to the cells of what an access reaches. Arguments that overlap share theirs."""

    def of_arguments(ctx: Ctx) -> dict[int, Elements]:
        known: dict[int, Elements] = {}
        for span, handles in _overlapping(ctx.state.run.launch.buffers):
            known |= dict.fromkeys(handles, Elements(span, dtype))
        return known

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
