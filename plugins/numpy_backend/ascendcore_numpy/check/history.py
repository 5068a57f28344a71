"""Which accesses happen before which. An actor is one core of one program, by its number.

Synchronisation makes a graph, which is searched only when two actors touch one element. So no actor needs a clock
with an entry for every other.
"""

import functools
import heapq
import itertools
from collections.abc import Collection, Iterable, Iterator

import attrs
import numpy as np

from ascendcore_numpy.batch import Array
from ascendcore_numpy.packing import Packed

_SEARCHES_KEPT = 256


@attrs.frozen(eq=False)
class Point:
    """It comes after all that its `actors` did up to `time`, and after its `parents`."""

    actors: Collection[int]
    time: int
    parents: tuple["Point", ...]


class _Search:
    """Goes back from one actor's points, the latest first, and only as far as it is asked to."""

    def __init__(self) -> None:
        self._known: dict[int, int] = {}
        self._seen: set[Point] = set()
        self._frontier: list[tuple[int, int, Point]] = []

    def add(self, point: Point) -> None:
        if point not in self._seen:
            self._seen.add(point)
            heapq.heappush(self._frontier, (-point.time, -len(self._seen), point))

    def reaches(self, actor: int, time: int) -> bool:
        while self._known.get(actor, -1) < time:
            if not self._frontier or (point := self._frontier[0][2]).time < time:
                return False
            if actor in point.actors:
                break
            heapq.heappop(self._frontier)
            self._known |= {each: point.time for each in point.actors if self._known.get(each, -1) < point.time}
            for parent in point.parents:
                self.add(parent)
        return True


@attrs.frozen
class _Exchange:
    """Lanes that synchronise through memory, one actor after another."""

    time: int
    lanes: Packed
    """A row of actors over a row of addresses."""
    acquires: bool
    releases: bool

    def by_actor(self) -> Iterator[tuple[int, list[int]]]:
        actors, addresses = self.lanes.unpack()
        edges = [0, *(np.flatnonzero(np.diff(actors)) + 1).tolist(), len(actors)]
        return ((actors.item(first), addresses[first:end].tolist()) for first, end in itertools.pairwise(edges))


class History:
    def __init__(self) -> None:
        self.time = 0
        """It moves on at each synchronisation."""
        self._latest: dict[int, Point] = {}
        self._released_at: dict[int, Point] = {}
        self._exchanges: list[_Exchange] = []
        self._search = functools.lru_cache(_SEARCHES_KEPT)(lambda actor: _Search())

    def synchronise(self, actors: Collection[int], after: Iterable[Point] = ()) -> Point:
        """Makes what the `actors` do from now on follow what each has done, and those points. Gives the new point."""
        self._catch_up()
        self.time += 1
        return self._advance(actors, self.time - 1, after)

    def exchange(self, actors: Array, addresses: Array, *, acquires: bool, releases: bool) -> None:
        """A lane that acquires follows every earlier one that released at its address."""
        self._exchanges.append(_Exchange(self.time, Packed((actors, addresses)), acquires, releases))
        self.time += 1

    def is_ordered(self, earlier: int, time: int, actor: int) -> bool:
        """Whether what `earlier` did at `time` happens before what `actor` does now."""
        self._catch_up()
        if actor not in self._latest:
            return False
        search = self._search(actor)
        search.add(self._latest[actor])
        return search.reaches(earlier, time)

    def _advance(self, actors: Collection[int], time: int, after: Iterable[Point]) -> Point:
        point = Point(actors, time, tuple({*after, *filter(None, map(self._latest.get, actors))}))
        self._latest |= dict.fromkeys(actors, point)
        return point

    def _catch_up(self) -> None:
        """Exchanges can be many, and most launches never ask about them."""
        released = self._released_at
        for exchange in self._exchanges:
            for actor, addresses in exchange.by_actor():
                before = set(filter(None, map(released.get, addresses)))
                point = self._advance((actor,), exchange.time, before if exchange.acquires else ())
                if exchange.releases:
                    joined = {} if exchange.acquires else {old: Point((), point.time, (old, point)) for old in before}
                    released |= {address: joined.get(released.get(address, point), point) for address in addresses}
        self._exchanges = []
