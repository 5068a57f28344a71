"""The accesses that an element's own stamps have no room for."""

import numpy as np

from ascendcore_numpy.batch import Array

_LANES_KEPT = 1 << 18


class Crowd:
    """Stamps by address. Past a limit the oldest are forgotten.

    A run is a row of sorted addresses over a row of stamps, with 0 for one that was removed. Each run is less than
    half as long as the one before, so there are few to search, and a stamp is seldom sorted again.
    """

    def __init__(self) -> None:
        self._runs: list[Array] = []
        self._unsorted: list[Array] = []
        self._unsorted_lanes = 0

    def __bool__(self) -> bool:
        return bool(self._runs or self._unsorted)

    def add(self, addresses: Array, stamps: Array) -> None:
        self._unsorted.append(np.stack((addresses, stamps)))
        self._unsorted_lanes += len(stamps)
        if self._unsorted_lanes >= _LANES_KEPT:
            self._sort()

    def find(self, addresses: Array, *, removes: bool) -> tuple[Array, Array]:
        """The stamps at any of these addresses, in order, and for each the first position of its address among them."""
        if self._unsorted:
            self._sort()
        wanted, positions = np.unique(addresses, return_index=True)
        parts = []
        for places, stamps in self._runs:
            ends = places.searchsorted(wanted, "right")
            counts = ends - places.searchsorted(wanted)
            chosen = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
            parts.append(np.stack((stamps[chosen], positions.repeat(counts))))
            if removes:
                stamps[chosen] = 0
        found = np.hstack(parts)
        stamps, positions = _sorted(found[:, found[0] != 0])
        return stamps, positions

    def _sort(self) -> None:
        run, self._unsorted, self._unsorted_lanes = np.hstack(self._unsorted), [], 0
        while self._runs and run.shape[1] < _LANES_KEPT and self._runs[-1].size <= 2 * run.size:
            older = self._runs.pop()
            run = np.hstack((older[:, older[1] != 0], run))
        self._runs = [*(self._runs if run.shape[1] < _LANES_KEPT else ()), _sorted(run)]


def _sorted(rows: Array) -> Array:
    ordered: Array = rows.take(rows[0].argsort(kind="stable"), 1)
    return ordered
