"""State for each element of a storage, which takes memory only where the kernel is at work."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from ascendcore.backend import Buffer
from ascendcore_numpy.batch import Array, Ctx, per_batch, per_launch
from ascendcore_numpy.events import Access
from ascendcore_numpy.packing import Packed

_WIDEST = 8
_PAGE_BYTES = 1 << 10
_PAGES_PER_GROUP = 256
_RESIDENT_PAGES = 1 << 13
_ON_CHIP_PAGES = 1 << 15  # a batch bounds this memory, and uses it again and again


class Elements:
    """Named arrays with a cell for each element, of the narrowest type by which the storage has been accessed.

    Of a large storage they hold only the pages that have been touched, in the order of their first touch. When those
    become too many they are packed in groups, and a group comes back when one of its pages is touched again.
    """

    def __init__(self, span: range, dtype: type[np.generic], resident_pages: int | None = None) -> None:
        self._first, self._width = span.start - span.start % _WIDEST, _WIDEST
        self._dtype = np.dtype(dtype)
        self._arrays: dict[Hashable, Array] = {}
        self._pages, self._limit = -((self._first - span.stop) // _PAGE_BYTES), resident_pages or _RESIDENT_PAGES
        self._is_paged = len(span) > self._limit * _PAGE_BYTES
        self._room = 0 if self._is_paged else self._pages
        self._resident = np.zeros(0, np.int64)
        self._groups: dict[int, tuple[Packed, dict[Hashable, Packed]]] = {}
        """The pages of each, and their part of each array."""
        self._group_numbers = itertools.count(1)
        self._credit = 0
        """The cells asked for, less those unpacked. Nothing is packed while it is negative, which stops thrashing."""

    @functools.cached_property
    def _places(self) -> Array:
        """For each page: its position in the arrays from 1, or minus the number of its group, or 0 if it is new."""
        return np.zeros(self._pages, np.int32)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._arrays

    def __getitem__(self, name: Hashable) -> Array:
        if name not in self._arrays:
            self._arrays[name] = np.zeros(self._room * _PAGE_BYTES // self._width, self._dtype)
        return self._arrays[name]

    def widen(self, largest: int) -> None:
        """Lets a cell hold numbers up to `largest`. Arrays that were given out before may be stale."""
        dtype = np.min_scalar_type(largest) if largest < 1 << 32 else np.dtype(np.int64)
        if dtype.itemsize > self._dtype.itemsize:
            self._dtype = dtype
            for name, array in self._arrays.items():
                self._arrays[name] = array.astype(dtype)

    def cells(self, buffer: Buffer, offsets: Array) -> Iterator[Array]:
        """The first cell of each element, then the second if elements cover several, and so on.

        Each array of cells holds until the next is asked for.
        """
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
        self._credit += len(cells)
        if (places := self._places.take(pages)).min(initial=1) <= 0:
            self._admit(_distinct(pages))
            places = self._places.take(pages)
        pages -= places - 1
        pages <<= bits
        moved: Array = np.subtract(cells, pages, out=pages)
        return moved

    def _by_page(self, name: Hashable) -> Array:
        return self[name].reshape(-1, _PAGE_BYTES // self._width)

    def _admit(self, pages: Array) -> None:
        if self._credit >= 0 and len(self._resident) + np.count_nonzero(self._places[pages] <= 0) > self._limit:
            self._pack()
        places = self._places[pages]
        wanted = map(self._groups.pop, np.unique(-places[places < 0]).tolist())
        groups = [(members.unpack(), arrays) for members, arrays in wanted]
        first = len(self._resident)
        self._append(np.concatenate([*(members for members, _ in groups), pages[places == 0]]))
        for members, arrays in groups:
            for name, packed in arrays.items():
                target, old = self._by_page(name)[first : first + len(members)], packed.unpack()
                target.reshape(*old.shape, -1)[...] = old[..., None]  # cells may have been split since
            first += len(members)
            self._credit -= len(members) * _PAGE_BYTES // self._width

    def _append(self, pages: Array) -> None:
        self._places[pages] = np.arange(len(pages)) + (len(self._resident) + 1)
        self._resident = np.append(self._resident, pages)
        if (used := len(self._resident)) > self._room:
            self._room = min(2 * used, self._limit if used <= self._limit else self._pages)
            for name in list(self._arrays):
                old = self._arrays.pop(name)
                self[name][: len(old)] = old

    def _pack(self) -> None:
        for first in range(0, len(self._resident), _PAGES_PER_GROUP):
            members, number = self._resident[first : first + _PAGES_PER_GROUP], next(self._group_numbers)
            parts = {name: self._by_page(name)[first : first + len(members)] for name in self._arrays}
            self._groups[number] = Packed(members), {name: Packed(part) for name, part in parts.items()}
            self._places[members] = -number
            for part in parts.values():
                part.fill(0)
        self._resident = np.zeros(0, np.int64)


def _distinct(pages: Array) -> Array:
    """As `np.unique` gives them. Pages are few, so this is many times as fast."""
    first = int(pages.min())
    is_touched = np.zeros(pages.max() - first + 1, bool)
    is_touched[pages - first] = True
    return np.flatnonzero(is_touched) + first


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
            known[access.handle] = Elements(access.buffer.bytes, dtype, _ON_CHIP_PAGES)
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
