"""The accesses that an element's own stamps have no room for."""

import numpy as np

from ascendcore_numpy.batch import Array

_LANES_KEPT = 1 << 18


class Crowd:
    """Stamps with their addresses, in the order in which they came. Past a limit the oldest are forgotten."""

    def __init__(self) -> None:
        self._parts: list[Array] = []
        self._lanes = 0

    def __len__(self) -> int:
        return self._lanes

    def add(self, addresses: Array, stamps: Array) -> None:
        self._parts.append(np.stack((addresses, stamps)))
        self._lanes += len(stamps)
        if self._lanes > 2 * _LANES_KEPT:
            self._keep(np.hstack(self._parts)[:, -_LANES_KEPT:].copy())

    def find(self, addresses: Array, *, removes: bool) -> tuple[Array, Array]:
        """The stamps at any of these addresses, and for each the first position of its address among them."""
        entries = np.hstack(self._parts) if len(self._parts) > 1 else self._parts[0]
        wanted, firsts = np.unique(addresses, return_index=True)
        places = wanted.searchsorted(entries[0]).clip(max=len(wanted) - 1)
        is_found = wanted[places] == entries[0]
        self._keep(entries[:, ~is_found] if removes else entries)
        return entries[1, is_found], firsts[places[is_found]]

    def _keep(self, entries: Array) -> None:
        self._parts, self._lanes = [entries], entries.shape[1]
