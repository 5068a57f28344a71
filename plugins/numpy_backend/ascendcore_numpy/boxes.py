"""The lanes of a window as strided boxes, whose number does not grow with the size of the tile."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from ascendcore_numpy.batch import Array


@attrs.frozen(eq=False)
class Boxes:
    """Program `programs[k]` touches one box from each offset in `firsts[k]`. All have the same axes."""

    programs: Array
    firsts: Array
    axes: tuple[tuple[int, int], ...]
    """The extent and the step of each."""

    @classmethod
    def joined(cls, alike: Sequence["Boxes"]) -> "Boxes":
        programs, firsts = zip(*((each.programs, each.firsts) for each in alike), strict=True)
        return cls(np.concatenate(programs), np.concatenate(firsts), alike[0].axes)

    @property
    def lanes(self) -> int:
        return self.firsts.size * math.prod(extent for extent, _ in self.axes)

    @property
    def reach(self) -> int:
        """From the first offset of a box to its last."""
        return sum((extent - 1) * step for extent, step in self.axes)

    def simplified(self) -> "Boxes":
        """The same elements on the fewest axes. Their steps fall, and the last is 1."""
        firsts = self.firsts + sum((extent - 1) * step for extent, step in self.axes if step < 0)
        axes = [(1, 1)]
        for step, extent in sorted((abs(step), extent) for extent, step in self.axes if step and extent > 1):
            inner_extent, inner_step = axes[0]
            if step == inner_extent * inner_step:
                axes[0] = extent * inner_extent, inner_step
            else:
                axes.insert(0, (extent, step))
        return Boxes(self.programs, firsts, tuple(axes))

    def cut_to(self, rank: int) -> "Boxes":
        """The same elements as more boxes, which have only the last `rank` axes."""
        outer = len(self.axes) - rank
        firsts = Boxes(self.programs, self.firsts, self.axes[:outer]).offsets()
        return Boxes(self.programs, firsts.reshape(len(firsts), -1), self.axes[outer:])

    def offsets(self) -> Array:
        """Of every lane, with the axes of `firsts` and then those of a box."""
        offsets = self.firsts
        for extent, step in self.axes:
            offsets = offsets[..., None] + np.arange(extent) * step
        return offsets
