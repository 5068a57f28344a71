"""From offsets in an argument's storage to elements of the view that was passed, and back."""

import functools
import math

import attrs
import numpy as np

from ascendcore.backend import Buffer
from ascendcore_numpy.batch import Array


@attrs.frozen(slots=False)
class Layout:
    """It holds no reference to the argument, so it does not keep its memory alive."""

    buffer: Buffer
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, passed: Buffer) -> "Layout":
        return cls(attrs.evolve(passed, owner=None), *passed.layout)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _axes(self) -> list[tuple[int, int, int]]:
        """The stride, the extent and the row-major stride of each axis that has a choice of elements."""
        dense = (math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        return [axis for axis in zip(self.strides, self.shape, dense, strict=True) if axis[1] > 1]

    @functools.cached_property
    def is_dense(self) -> bool:
        """Whether each element's offset is its position in row-major order."""
        return all(stride == dense for stride, _, dense in self._axes())

    def offsets(self) -> Array:
        axes = np.indices(self.shape, sparse=True)
        return np.asarray(sum(axis * stride for axis, stride in zip(axes, self.strides, strict=True)), np.int64)

    def own_offsets(self, offsets: Array, seen_as: Buffer) -> Array:
        """For offsets in the same storage under another type."""
        size, shift = self.buffer.dtype.size, seen_as.address - self.buffer.address
        return offsets if (size, 0) == (seen_as.dtype.size, shift) else (offsets * seen_as.dtype.size + shift) // size

    def positions(self, offsets: Array) -> Array:
        """In row-major order. An offset that is not in the view gives a number outside `range(size)`."""
        if self.is_dense:
            return offsets
        axes = self._axes()
        rest = offsets - sum(min(stride, 0) * (extent - 1) for stride, extent, _ in axes)
        positions, is_inside = np.zeros_like(offsets), rest >= 0
        for stride, extent, dense in sorted((axis for axis in axes if axis[0]), key=lambda axis: -abs(axis[0])):
            index = np.minimum(rest // abs(stride), extent - 1)
            rest = rest - index * abs(stride)
            positions += (index if stride > 0 else extent - 1 - index) * dense
        return np.where(is_inside & (rest == 0), positions, -1)

    def name_of(self, offset: int, seen_as: Buffer) -> str:
        """An element as Python would index it."""
        position = self.positions(self.own_offsets(np.array([offset]), seen_as)).item()
        if not (self.shape and 0 <= position < self.size):
            return f"{self.buffer.name!r} at offset {offset}"
        return f"{self.buffer.name}{list(map(int, np.unravel_index(position, self.shape)))}"
