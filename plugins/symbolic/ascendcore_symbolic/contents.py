"""The elements of an index tensor in one launch, and facts about them."""

import functools
import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascendcore.backend import Buffer
from ascendcore.ir import DType

MAX_ELEMENTS = 2**24
_MAX_INTERVALS = 16


class Contents:
    """A view of a buffer's storage, by offset. It is valid only until the launch runs."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        self.first, self.last = buffer.start, buffer.stop - 1
        storage = buffer.storage()
        self._elements: NDArray[Any] = np.minimum(storage.view(np.uint8), 1) if storage.dtype == bool else storage
        self._intervals: dict[tuple[int, int], tuple[int, int]] = {}

    @staticmethod
    def are_available(buffer: Buffer) -> bool:
        is_integer = not buffer.dtype.is_float
        return is_integer and buffer.has_memory and 0 < buffer.stop - buffer.start <= MAX_ELEMENTS

    def digest(self) -> bytes:
        return hashlib.sha256(self._buffer.storage().data).digest()

    def retyped(self, dtype: DType) -> "Contents | None":
        """The same bytes as another type. Triton loads a tensor of bools as int8."""
        buffer = self._buffer.retyped(dtype)
        return Contents(buffer) if self.are_available(buffer) else None

    def between(self, first: int, last: int) -> NDArray[Any]:
        """The elements at these offsets, both included. An offset outside the storage is clamped to it."""
        first, last = (min(max(offset, self.first), self.last) - self.first for offset in (first, last))
        return self._elements[first : last + 1]

    def __getitem__(self, offset: int) -> int:
        return int(self.between(offset, offset)[0])

    def interval(self, offsets: tuple[int, int]) -> tuple[int, int]:
        """The least and the greatest element `between` the offsets."""
        if offsets not in self._intervals:
            elements = self.between(*offsets)
            self._intervals[offsets] = int(elements.min()), int(elements.max())
        return self._intervals[offsets]

    def offsets_of(self, value: int) -> NDArray[Any]:
        return np.flatnonzero(self._elements == value) + self.first

    def run_on_one_side(self, offset: int, value: int) -> tuple[int, int]:
        """The longest range of offsets around `offset` whose elements are all below `value`, or all above it."""
        is_outside = self._elements >= value if self[offset] < value else self._elements <= value
        ends = np.concatenate(([self.first - 1], np.flatnonzero(is_outside) + self.first, [self.last + 1]))
        after = np.searchsorted(ends, offset)
        return int(ends[after - 1]) + 1, int(ends[after]) - 1

    def gap_around(self, value: int) -> tuple[int, int]:
        """The nearest elements below and above a `value` that does not occur. Past the ends, `value`'s neighbour."""
        below, above = self._elements[self._elements < value], self._elements[self._elements > value]
        return int(below.max()) if len(below) else value - 1, int(above.min()) if len(above) else value + 1

    @functools.cached_property
    def repeated(self) -> list[tuple[int, int]]:
        """A few intervals that cover all values that occur more than once."""
        values, counts = np.unique(self._elements, return_counts=True)
        twice = values[counts > 1]
        parts = np.array_split(twice, min(len(twice), _MAX_INTERVALS)) if len(twice) else []
        return [(int(part[0]), int(part[-1])) for part in parts]
