"""Sets of elements as rectangles in a matrix. Tiles stay exact at any size, and what is too irregular is summarised."""

import bisect
import functools
import math

import attrs
import numpy as np

from ascendcore_numpy.batch import Array
from ascendcore_numpy.boxes import Boxes

SITE, FIRST_PROGRAM, END_PROGRAM, TOP, BOTTOM, LEFT, RIGHT, IS_EXACT = _FIELDS = range(8)
"""The columns of a table of rectangles. Ends are excluded. One that is not exact only bounds its elements."""

_STARTS, _ENDS = [FIRST_PROGRAM, TOP, LEFT], [END_PROGRAM, BOTTOM, RIGHT]
_MOST_HELD = 1 << 16
_MOST_SHORT_RUNS = 1 << 13
_SHORT_RUN = 4
_PARTS = [1 << bits for bits in range(13)]
"""Into how many steps a summary may cut each axis."""
_SHORTEST_ROW = 32


@attrs.frozen
class Frame:
    """The matrix in which a tensor is drawn, in row-major order. The last axis gives its columns."""

    rows: int
    columns: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Frame":
        """A vector is wrapped, so its last row may be short."""
        size, axes = max(math.prod(shape), 1), [extent for extent in shape if extent > 1]
        wrapped = min(size, max(_SHORTEST_ROW, 2 << (size.bit_length() // 2)))
        columns = axes[-1] if len(axes) > 1 else wrapped
        return cls(-(-size // columns), columns)


class Cover:
    """The elements that each program touches at each site."""

    def __init__(self, frame: Frame, programs: int = 1) -> None:
        self._extents = np.array([programs, frame.rows, frame.columns])
        self._columns = frame.columns
        self._runs: list[Array] = []
        self._tables = [np.zeros((0, len(_FIELDS)), np.int64)]
        self._held = 0

    def add(self, positions: Array, site: int = 0, programs: Array | None = None, counts: Array | None = None) -> None:
        """`positions` is flat, with `counts` of them for each of `programs` in turn."""
        if not len(positions):
            return
        if programs is None or counts is None:
            programs, counts = np.zeros(1, np.int64), np.array([len(positions)])
        programs, firsts = programs[counts > 0], (np.cumsum(counts) - counts)[counts > 0]
        is_start = np.empty(len(positions), bool)
        np.not_equal(positions[1:] - positions[:-1], 1, out=is_start[1:])
        is_start[firsts] = True
        if np.count_nonzero(is_start) > max(_MOST_SHORT_RUNS, len(positions) // _SHORT_RUN):
            self._tables.append(self._bounds(positions, site, programs, firsts))
            self._held += len(programs)
        else:
            starts = np.flatnonzero(is_start)
            owners, lasts = programs[np.searchsorted(firsts, starts, "right") - 1], np.append(starts[1:], 0) - 1
            self._add_runs(site, owners, positions[starts], positions[lasts])
        self._compact()

    def add_boxes(self, boxes: Boxes, site: int) -> None:
        """They are simplified, and their offsets are positions."""
        is_matrix = len(boxes.axes) > 1 and boxes.axes[-2][1] == self._columns
        tiles, length = boxes.cut_to(1 + is_matrix), boxes.axes[-1][0]
        top, left = np.divmod(tiles.firsts.ravel(), self._columns)
        if is_matrix and left.max() + length <= self._columns:
            owners, height = tiles.programs.repeat(tiles.firsts.shape[1]), tiles.axes[0][0]
            self._tables.append(_table(site, owners, owners + 1, top, top + height, left, left + length, 1))
            self._held += len(owners)
        else:
            firsts = tiles.cut_to(1).firsts
            self._add_runs(site, tiles.programs.repeat(firsts.shape[1]), firsts.ravel(), firsts.ravel() + (length - 1))
        self._compact()

    def _add_runs(self, site: int, owners: Array, firsts: Array, lasts: Array) -> None:
        self._runs.append(np.stack([np.full(len(owners), site), owners, firsts, lasts]))
        self._held += len(owners)

    def _compact(self) -> None:
        if self._held > _MOST_HELD:
            self._tables.append(self._from_runs())
            self._held = sum(map(len, self._tables))
        if self._held > _MOST_HELD // 2 and not self._runs:
            self._tables = [self.table(_MOST_HELD // 4)]
            self._held = len(self._tables[0])

    def table(self, most: int) -> Array:
        """About `most` rectangles at most."""
        table = _joined(_joined(np.concatenate([*self._tables, self._from_runs()]), LEFT), TOP)
        self._tables = [table]
        if len(table) <= most:
            return table
        cells = functools.cache(lambda parts: _cells(table, -(-self._extents // parts)))
        finest = bisect.bisect(_PARTS, most, 1, key=lambda parts: len(np.diff(np.sort(cells(parts))).nonzero()[0]) + 1)
        return _summarised(table, cells(_PARTS[finest - 1]))

    def _bounds(self, positions: Array, site: int, programs: Array, firsts: Array) -> Array:
        rows = positions // self._columns
        edges = (
            edge
            for axis in (rows, positions - rows * self._columns)
            for edge in (np.minimum.reduceat(axis, firsts), np.maximum.reduceat(axis, firsts) + 1)
        )
        return _table(site, programs, programs + 1, *edges, 0)

    def _from_runs(self) -> Array:
        """A run is the end of one row, some whole rows, and the start of another."""
        sites, programs, firsts, lasts = np.concatenate([np.zeros((4, 0), np.int64), *self._runs], axis=1)
        self._runs, width = [], self._columns
        (top, left), (bottom, right) = np.divmod(firsts, width), np.divmod(lasts, width)
        owner = sites, programs, programs + 1
        heads = _table(*owner, top, top + 1, left, np.where(top == bottom, right + 1, width), 1)
        if not (spans := top < bottom).any():
            return _stacked(heads)
        bodies, tails = (
            _table(*owner, top + 1, bottom, 0, width, 1),
            _table(*owner, bottom, bottom + 1, 0, right + 1, 1),
        )
        return np.concatenate([heads, bodies[top + 1 < bottom], tails[spans]])


def _table(*columns: Array | int) -> Array:
    return np.stack(np.broadcast_arrays(*columns), axis=1)


def _stacked(table: Array) -> Array:
    """Joins the rows of a tile, which follow each other in the table. That spares most of the sorting."""
    if len(table) < 2:
        return table
    before, after = table[:-1], table[1:]
    is_new = before[:, BOTTOM] != after[:, TOP]
    for field in (SITE, FIRST_PROGRAM, LEFT, RIGHT):
        is_new |= before[:, field] != after[:, field]
    joined: Array = table[np.append(True, is_new)]
    joined[:, BOTTOM] = table[np.append(is_new, True), BOTTOM]
    return joined


def _joined(table: Array, start: int) -> Array:
    """Joins the rectangles that differ only along one axis, and touch or overlap there."""
    if len(table) < 2:
        return table
    end, others = start + 1, [field for field in _FIELDS if field not in (start, start + 1)]
    table = table[np.lexsort(table[:, [start, *others]].T)]
    groups = np.append(0, (table[1:, others] != table[:-1, others]).any(1)).cumsum()
    shift = groups * (table[:, end].max() + 1)  # so that one running maximum serves all groups
    reach = np.maximum.accumulate(table[:, end] + shift)
    firsts = np.flatnonzero(np.append(True, table[1:, start] + shift[1:] > reach[:-1]))
    joined: Array = table[firsts]
    joined[:, end] = np.maximum.reduceat(table[:, end], firsts)
    return joined


def _cells(table: Array, steps: Array) -> Array:
    """Numbers that are equal for the rectangles of a site that start in the same step of programs, rows and columns."""
    cells = [table[:, SITE], *(table[:, start] // step for start, step in zip(_STARTS, steps, strict=True))]
    return np.asarray(np.ravel_multi_index(cells, [each.max() + 1 for each in cells]))


def _summarised(table: Array, keys: Array) -> Array:
    """One rectangle bounds all that have the same key."""
    order = np.argsort(keys)
    table, firsts = table[order], np.flatnonzero(np.append(True, np.diff(keys[order])))
    bounds: Array = table[firsts]
    bounds[:, _STARTS] = np.minimum.reduceat(table[:, _STARTS], firsts)
    bounds[:, _ENDS] = np.maximum.reduceat(table[:, _ENDS], firsts)
    bounds[:, IS_EXACT] &= np.diff(firsts, append=len(table)) == 1
    return bounds
