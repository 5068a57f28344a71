"""What a backend can tell of how a tensor came by its values."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ascendcore.diagnostics import Location


@attrs.frozen
class Store:
    """A store or an atomic of a kernel, in one launch."""

    kernel: str
    argument: str
    location: Location
    grid: tuple[int, int, int]
    tile: tuple[int, ...] = ()
    """The shape of the tile, if the kernel's author chose it."""
    launch: int = 0
    """A later launch has a greater number."""

    def program_ids(self, program: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(program, self.grid, order="F")))


@attrs.frozen(eq=False)
class Writers:
    """The last writer of each element of a tensor. The arrays have the tensor's shape."""

    stores: tuple[Store, ...]
    store: NDArray[Any]
    """A position in `stores`, or -1 where none of them wrote."""
    program: NDArray[Any]
    is_copy: bool = False
    """Whether the stores went to another tensor, which has the same values."""
    shape: tuple[int, ...] = ()
    """Of the argument of the last launch. The tensor may be another view of its storage."""
    position: NDArray[Any] | None = None
    """Where each element is in that argument, in row-major order, or -1 if it is not."""

    def describe(self, index: tuple[int, ...]) -> str | None:
        if self.store[index] < 0:
            return None
        store = self.stores[self.store[index]]
        return f"program {store.program_ids(self.program[index])} of {store.kernel}, at {store.location}"
