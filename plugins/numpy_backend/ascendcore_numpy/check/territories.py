"""Which actor has touched which ranges of addresses, for as long as no two have touched the same."""

import attrs
import numpy as np

from ascendcore_numpy.batch import Array

_ENDED = -1


@attrs.frozen
class _Level:
    """Disjoint ranges, sorted, each with its owner."""

    starts: Array
    stops: Array
    owners: Array
    stretches: Array
    """Numbers that are equal for two ranges if they and all between them have one owner."""

    @classmethod
    def of(cls, starts: Array, stops: Array, owners: Array) -> "_Level | None":
        """The union of some ranges. None if two with different owners overlap."""
        if not (starts[1:] >= stops[:-1]).all():
            order = starts.argsort(kind="stable")
            starts, stops, owners = starts[order], np.maximum.accumulate(stops[order]), owners[order]
        changes = owners[1:] != owners[:-1]
        if not changes.all():
            breaks = changes | (starts[1:] > stops[:-1])
            firsts = np.append(True, breaks)
            starts, stops, owners = starts[firsts], stops[np.append(breaks, True)], owners[firsts]
            changes = changes[breaks]
        if (starts[1:] < stops[:-1]).any():
            return None
        return cls(starts, stops, owners, np.append(0, changes.cumsum()))

    def joined(self, other: "_Level", ended: int) -> "_Level":
        pairs = (self.starts, other.starts), (self.stops, other.stops), (self.owners, other.owners)
        starts, stops, owners = map(np.concatenate, pairs)
        union = _Level.of(starts, stops, np.where(owners < ended, _ENDED, owners))
        assert union
        return union

    def overlaps(self, other: "_Level") -> tuple[bool, bool]:
        """Whether they share any address, and whether one of those has two owners."""
        if other.stops[-1] <= self.starts[0] or self.stops[-1] <= other.starts[0]:
            return False, False
        firsts, lasts = self.stops.searchsorted(other.starts, "right"), self.starts.searchsorted(other.stops) - 1
        if not (meets := firsts <= lasts).any():
            return False, False
        firsts, lasts = firsts[meets], lasts[meets]
        is_own = (self.owners[firsts] == other.owners[meets]) & (self.stretches[firsts] == self.stretches[lasts])
        return True, not is_own.all()


@attrs.frozen
class Claim:
    is_granted: bool
    is_repeated: bool = False
    """Whether some of it was its actor's already."""


class Territories:
    """A log-structured set: each level is less than half as long as the one before, so there are few to search."""

    def __init__(self) -> None:
        self._levels: list[_Level] = []

    def __len__(self) -> int:
        return sum(len(level.starts) for level in self._levels)

    def claim(self, starts: Array, stops: Array, actors: Array, ended: int = 0) -> Claim:
        """It is refused, and nothing changes, if two actors would share an address.

        The actors below `ended` will claim no more. They count as one, so that their ranges merge.
        """
        if (new := _Level.of(starts, stops, actors)) is None:
            return Claim(is_granted=False)
        overlaps = [level.overlaps(new) for level in self._levels]
        if any(is_shared for _, is_shared in overlaps):
            return Claim(is_granted=False)
        while self._levels and len(self._levels[-1].starts) <= 2 * len(new.starts):
            new = self._levels.pop().joined(new, ended)
        self._levels.append(new)
        return Claim(is_granted=True, is_repeated=any(meets for meets, _ in overlaps))
