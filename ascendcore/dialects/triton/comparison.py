"""Runs a launch in several ways from the same memory, and reports results that differ."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascendcore import config
from ascendcore.backend import Buffer, report
from ascendcore.diagnostics import Diagnostic, Location

__tracebackhide__ = True

_TOLERANCES = {1: 0.25, 2: 2e-2, 4: 1e-3, 8: 1e-9}
"""By the bytes of a float. Another tiling sums in another order, so it is relative to the typical size too."""


def _differing(buffer: Buffer, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    if not buffer.dtype.is_float:
        return np.flatnonzero(a != b)
    with np.errstate(all="ignore"):
        a, b, tolerance = a.astype(np.float64), b.astype(np.float64), _TOLERANCES[buffer.dtype.size]
        sizes = np.abs(a[np.isfinite(a)])
        return np.flatnonzero(
            ~np.isclose(a, b, tolerance, tolerance * np.median(sizes) if sizes.size else 0, equal_nan=True)
        )


def compare_runs(runs: Mapping[str, Callable[[], object]], buffers: Sequence[Buffer], location: Location) -> None:
    """The memory is left as it was."""
    storages = {buffer: buffer.storage() for buffer in buffers if buffer.writable}
    before = {buffer: storage.copy() for buffer, storage in storages.items()}
    first: dict[Buffer, NDArray[Any]] = {}
    for name, run in runs.items():
        try:
            run()
            first = first or {buffer: storage.copy() for buffer, storage in storages.items()}
            for buffer, storage in storages.items():
                for at in _differing(buffer, first[buffer], storage)[:1]:
                    text = f"two configs leave different values in {buffer.name!r} at offset {at + buffer.start}"
                    details = f"{first[buffer][at]} with {next(iter(runs))}", f"{storage[at]} with {name}"
                    hint = "check the masks and the grid, which must be right for every block size"
                    report(Diagnostic("configs-differ", text, location, hint, details=details), config.settings())
        finally:
            for buffer, storage in storages.items():
                storage[:] = before[buffer]
