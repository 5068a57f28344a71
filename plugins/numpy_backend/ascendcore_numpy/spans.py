"""Lanes as runs of consecutive elements, so that a check's work need not grow with their number."""

import functools

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ascendcore_numpy.batch import Array
from ascendcore_numpy.packing import Packed

_BYTES_PER_SPAN = 32
_SPANS_PER_ACCESS = 64  # the fixed cost of keeping an access
_FEW_SPANS = 4096
_SHORT_SPAN = 8
_MOST_LANES_EXTENDED = 1 << 20  # they may all be built at once later


@attrs.frozen(slots=False, eq=False)
class Spans:
    """Program `programs[k]` touches the offsets in `range(starts[k], stops[k])`. They are in the order of the lanes."""

    starts: Array
    stops: Array
    programs: Array

    @classmethod
    def joined(cls, starts: Array, stops: Array, programs: Array) -> "Spans":
        """A span that continues the one before it becomes a part of that, unless few do."""
        breaks = (starts[1:] != stops[:-1]) | (programs[1:] != programs[:-1])
        if 2 * np.count_nonzero(breaks) >= len(breaks):
            return cls(starts, stops, programs)
        lasts = np.flatnonzero(breaks)
        firsts = np.append(0, lasts + 1)
        return cls(starts[firsts], stops[np.append(lasts, -1)], programs[firsts])

    @classmethod
    def unpack(cls, packed: Packed) -> "Spans":
        return cls(*packed.unpack())

    @functools.cached_property
    def packed(self) -> Packed:
        return Packed((self.starts, self.stops, self.programs))

    def extended(self, later: "Spans") -> "Spans | None":
        """Both as one, if each of `later` continues the span at its position here, as in a loop along rows."""
        if self.lanes + later.lanes > _MOST_LANES_EXTENDED:
            return None
        continues = np.array_equal(self.stops, later.starts) and np.array_equal(self.programs, later.programs)
        stays_apart = continues and (self.starts[1:] >= later.stops[:-1]).all()  # or the order of lanes would matter
        return Spans(self.starts, later.stops, self.programs) if stays_apart else None

    def __len__(self) -> int:
        return len(self.starts)

    @functools.cached_property
    def lanes(self) -> int:
        return int((self.stops - self.starts).sum())

    def spread(self, values: ArrayLike) -> Array:
        """For each lane, the value of its span."""
        return np.asarray(values) if self.lanes == len(self) else np.repeat(values, self.stops - self.starts)

    def offsets(self) -> Array:
        if self.lanes == len(self):
            return self.starts
        offsets: Array = self.spread(self.stops - (self.stops - self.starts).cumsum()) + np.arange(self.lanes)
        return offsets


class Budget:
    """Says for how long it is cheaper to keep spans than state for each element of a storage."""

    def __init__(self, size: int) -> None:
        self._left = size // _BYTES_PER_SPAN

    def spend(self, spans: Spans) -> bool:
        """Whether these are still within it."""
        is_scattered = len(spans) > max(_FEW_SPANS, spans.lanes // _SHORT_SPAN)
        self._left = -1 if is_scattered else self._left - len(spans) - _SPANS_PER_ACCESS
        return self._left >= 0

    def refund(self, spans: Spans) -> None:
        self._left += len(spans) + _SPANS_PER_ACCESS
