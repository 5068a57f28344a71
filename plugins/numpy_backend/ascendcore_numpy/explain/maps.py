"""Who read and wrote which elements of each argument, in one launch.

Most launches are never shown, so accesses wait in a list until it is long or the map is asked for.
"""

import collections
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ascendcore.backend import Buffer, Launch
from ascendcore.diagnostics import Location
from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, expand, selector
from ascendcore_numpy.boxes import Boxes
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.explain.rectangles import IS_EXACT, TOP, Cover, Frame
from ascendcore_numpy.layouts import Layout

Json: TypeAlias = dict[str, Any]

_WAITING_LANES = 1 << 17
_LANES_PER_CALL, _LANES_PER_RUN = 64, 256
"""What an access, and a run of a window, count for among those."""
_MOST_RECTANGLES, _MOST_MARKS, _MOST_STRAYS = 5000, 1000, 64
_SHORTEST_RUN = 4
_CHUNK = 1 << 20


def place(location: Location) -> Json:
    return {"file": location.file, "line": location.line, "function": location.function}


class _Visit(NamedTuple):
    """What is needed of an access, with no reference to the argument."""

    site: int
    writes: bool
    seen_as: Buffer
    programs: Array
    shape: Shape
    offsets: Array
    mask: Array | None


class _Map:
    def __init__(self, passed: Buffer, programs: int, is_output: bool) -> None:
        self.layout, self._programs, self._is_output = Layout.of(passed), programs, is_output
        self._cover: Cover | None = None
        self._flags: dict[str, Array] = collections.defaultdict(lambda: np.zeros(self.layout.size, bool))
        self._strays: dict[tuple[int, int, str], list[int]] = {}
        self._stray_lanes = 0

    def _covered(self) -> Cover:
        self._cover = self._cover or Cover(Frame.of(self.layout.shape), self._programs)
        return self._cover

    def _own(self, offsets: Array, seen_as: Buffer) -> Array:
        """With a last axis for the elements that a lane of a wider type covers."""
        own, parts = self.layout.own_offsets(offsets, seen_as), seen_as.dtype.size // self.layout.buffer.dtype.size
        return own[..., None] + np.arange(parts) if parts > 1 else own[..., None]

    def flag(self, name: str, offsets: Array, seen_as: Buffer) -> None:
        positions = self.layout.positions(self._own(offsets, seen_as))
        self._flags[name][positions[positions.view(np.uint64) < self.layout.size]] = True

    def add(self, visit: _Visit) -> None:
        offsets, programs = self._own(visit.offsets, visit.seen_as), len(visit.programs)
        positions, shape = self.layout.positions(offsets), (*visit.shape, offsets.shape[-1])
        live = None if visit.mask is None or visit.mask.all() else visit.mask[..., None]
        if positions.view(np.uint64).max() >= self.layout.size:
            inside = positions.view(np.uint64) < self.layout.size
            self._note_strays(visit, offsets, expand(~inside if live is None else live & ~inside, shape, programs))
            live = inside if live is None else live & inside
        order = _memory_order(positions)
        positions, shape = positions.transpose(order), tuple(shape[axis - 1] for axis in order[1:])
        live = None if live is None else live.transpose(order)
        flat = selector(live, shape, programs)(positions)
        counts = np.full(programs, len(flat) // programs)
        if live is not None and len(live) > 1:
            counts = np.count_nonzero(live.reshape(programs, -1), axis=1) * (int(np.prod(shape)) // live[0].size)
        self._covered().add(flat, visit.site, visit.programs, counts)
        if visit.writes:
            self._flags["written"][flat] = True

    def add_boxes(self, site: int, writes: bool, boxes: Boxes) -> None:
        simple, size = boxes.simplified(), self.layout.size
        is_inside = simple.firsts.min() >= 0 and simple.firsts.max() + simple.reach < size
        if self.layout.is_dense and is_inside and simple.axes[-1][0] >= _SHORTEST_RUN:
            self._covered().add_boxes(simple, site)
            if writes:
                extents, steps = zip(*simple.axes, strict=True)
                every_box = as_strided(self._flags["written"], (size - simple.reach, *extents), (1, *steps))
                every_box[simple.firsts.ravel()] = True
            return
        count = max(1, _WAITING_LANES * len(boxes.programs) // boxes.lanes)
        for part in (slice(first, first + count) for first in range(0, len(boxes.programs), count)):
            offsets = Boxes(boxes.programs[part], boxes.firsts[part], boxes.axes).offsets()
            self.add(_Visit(site, writes, self.layout.buffer, boxes.programs[part], offsets.shape[1:], offsets, None))

    def _note_strays(self, visit: _Visit, offsets: Array, astray: Array) -> None:
        self._stray_lanes += int(np.count_nonzero(astray))
        buffer, offsets = self.layout.buffer, np.broadcast_to(offsets, astray.shape)
        for row in np.flatnonzero(astray.reshape(len(astray), -1).any(1))[: _MOST_STRAYS - len(self._strays)]:
            found = offsets[row][astray[row]]
            before, after = found < buffer.start, found >= buffer.stop
            for side, lanes in {"before": before, "after": after, "beside": ~(before | after)}.items():
                key = visit.site, int(visit.programs[row]), side
                if lanes.any() and (key in self._strays or len(self._strays) < _MOST_STRAYS):
                    low, high = int(found[lanes].min()), int(found[lanes].max())
                    count, least, most = self._strays.get(key, (0, low, high))
                    self._strays[key] = [count + int(lanes.sum()), min(least, low), max(most, high)]

    def _marks(self, flags: Array, *, holds: bool = True) -> Json:
        cover, count = Cover(Frame.of(self.layout.shape)), 0
        for first in range(0, len(flags), _CHUNK):
            cover.add(found := np.flatnonzero(flags[first : first + _CHUNK] == holds) + first)
            count += len(found)
        return {"count": count, "rectangles": cover.table(_MOST_MARKS)[:, TOP:].tolist()}

    def describe(self) -> Json:
        layout, table = self.layout, self._covered().table(_MOST_RECTANGLES)
        marks = {name: self._marks(flags) for name, flags in self._flags.items() if name != "written"}
        if self._is_output:
            marks["unwritten"] = self._marks(self._flags["written"], holds=False)
        is_exact = table[:, IS_EXACT].all() and all(each[-1] for mark in marks.values() for each in mark["rectangles"])
        fields = "site", "program", "side", "lanes", "least", "most"
        return {
            "name": layout.buffer.name,
            "dtype": str(layout.buffer.dtype),
            "shape": list(layout.shape),
            **attrs.asdict(Frame.of(layout.shape)),
            "accesses": list(zip(*table.T.tolist(), strict=True)),  # the garbage collector skips tuples of numbers
            "marks": {name: mark for name, mark in marks.items() if mark["count"]},
            "outside": [dict(zip(fields, (*key, *row), strict=True)) for key, row in self._strays.items()],
            "lanes_outside": self._stray_lanes,
            "is_summarised": not is_exact,
        }


def _memory_order(positions: Array) -> list[int]:
    """The axes, with last the one along which the first lanes are neighbours. Runs are then long."""
    order, first = list(range(positions.ndim)), (0,) * positions.ndim
    for axis in reversed(order[1:]):
        second = (*first[:axis], 1, *first[axis + 1 :])
        if positions.shape[axis] > 1 and positions[second] - positions[first] == 1:
            return [*order[:axis], *order[axis + 1 :], axis]
    return order


class Maps:
    def __init__(self, launch: Launch, outputs: set[int]) -> None:
        """`outputs` has the handles of the arguments that the kernel may write."""
        self._maps = {
            handle: _Map(buffer, launch.programs, handle in outputs)
            for handle, buffer in enumerate(launch.buffers[: launch.passed])
            if not buffer.is_temporary
        }
        self._sites: dict[tuple[Location, AccessKind], int] = {}
        self._waiting: list[tuple[_Map, _Visit]] = []
        self._windows: dict[tuple[_Map, int, bool, object], list[Boxes]] = collections.defaultdict(list)
        """Those that are alike are joined, since the work is mostly for each call."""
        self._lanes = 0

    def add(self, access: Access) -> None:
        if not (found := self._maps.get(access.handle)):
            return
        site = self._sites.setdefault((access.location, access.kind), len(self._sites))
        own, shape = found.layout.buffer, access.ctx.op.args["offsets"].shape
        is_retyped = (access.buffer.dtype, access.buffer.address) != (own.dtype, own.address)
        writes = access.kind is not AccessKind.LOAD
        if access.boxes is not None and not is_retyped:
            for each in access.boxes:
                self._windows[found, site, writes, (each.axes, each.firsts.shape[1])].append(each)
                self._lanes += max(each.lanes // _LANES_PER_RUN, _LANES_PER_CALL)
        else:
            seen_as = attrs.evolve(access.buffer, owner=None) if is_retyped else own
            offsets, mask = np.asarray(access.offsets), None if access.mask is None else np.asarray(access.mask)
            self._waiting.append((found, _Visit(site, writes, seen_as, access.programs, shape, offsets, mask)))
            self._lanes += max(offsets.size, _LANES_PER_CALL)
        if self._lanes > _WAITING_LANES:
            self._catch_up()

    def flag(self, access: Access, name: str, offsets: Array) -> None:
        if found := self._maps.get(access.handle):
            found.flag(name, offsets, access.buffer)

    def _catch_up(self) -> None:
        waiting, self._waiting, self._lanes = self._waiting, [], 0
        for found, visit in waiting:
            found.add(visit)
        while self._windows:
            (found, site, writes, _), alike = self._windows.popitem()
            found.add_boxes(site, writes, Boxes.joined(alike))

    def describe(self) -> Json:
        self._catch_up()
        return {
            "sites": [{"kind": str(kind), **place(location)} for location, kind in self._sites],
            "arguments": [each.describe() for each in self._maps.values()],
        }
