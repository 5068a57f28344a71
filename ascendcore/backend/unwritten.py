"""Memory that was allocated and never written. It holds a pattern, so that a write by anyone at all erases the mark."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ALLOCATED_AT = "_ascendcore_allocated_at"
"""The attribute of a torch storage that was filled with `PATTERN`. It is the `Location` of the allocation."""

PATTERN = np.uint32(0x050B_0567)
"""Small and finite in every float type, so that a harmless read stays harmless."""


def words(memory: NDArray[Any]) -> NDArray[np.uint32]:
    """A view of a flat array. It leaves out the last bytes, if they do not fill a word."""
    return memory.view(np.uint8)[: memory.nbytes - memory.nbytes % PATTERN.itemsize].view(np.uint32)


def holds_pattern(memory: NDArray[Any], index: NDArray[Any] | None = None) -> NDArray[np.bool_]:
    """For each element of a flat array, or each in `index`, whether all the words that it touches are unwritten."""
    all_words, size, word = words(memory), memory.itemsize, PATTERN.itemsize
    if index is None:
        held = all_words == PATTERN
        held = held.reshape(-1, size // word).all(1) if size > word else held.repeat(word // size)
        return np.pad(held, (0, len(memory) - len(held)))
    first = np.asarray(index, np.int64) * size // word
    held = np.array(first < len(all_words))
    for step in range(max(size // word, 1) if len(all_words) else 0):
        held &= all_words.take(first + step, mode="clip") == PATTERN
    return held
