"""A window in which nothing is amiss is announced as ranges, and its lanes are built only if a listener asks.

Any other takes its fallback: one with a marked operand, a live lane out of bounds, or a NaN. So every finding about
an address comes from the same ops as without windows.
"""

import functools
from collections.abc import Mapping

import numpy as np

from ascendcore.backend import Block, Context
from ascendcore_numpy.batch import Array, Arrays, Ctx, expand
from ascendcore_numpy.boxes import Boxes
from ascendcore_numpy.check import hook, nans, undefined
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.shadows import shadows
from ascendcore_numpy.spans import Spans
from ascendcore_numpy.windows import Window


class _WindowAccess(Access):
    """Its op is the plain access in the fallback, so listeners need no case for windows."""

    _window: Window

    def __init__(self, ctx: Ctx, window: Window, fallback: Block, values: Array | None = None) -> None:
        plain = Context(fallback.region.ops[-1], ctx.state, ctx.walker)
        kind, buffer = AccessKind.LOAD if values is None else AccessKind.STORE, window.memory.buffer
        vars(self).update(ctx=plain, kind=kind, buffer=buffer, handle=window.handle, values=values, _window=window)

    def _along(self, axis: int, rank: int) -> Array:
        """The positions on one axis of the tile, in an array for its first `rank` axes."""
        return np.arange(self._window.shape[1 + axis]).reshape(1, *(-1 if k == axis else 1 for k in range(rank)))

    def _offsets(self, rank: int) -> Array:
        """Of the first lane at each position on the first `rank` axes."""
        rows = self._window.rows
        offsets = rows.reshape(*rows.shape, *(1,) * (1 + rank - rows.ndim))
        for axis, step in zip(range(rows.ndim - 1, rank), self._window.steps, strict=False):
            offsets = offsets + self._along(axis, rank) * step
        return offsets

    def _box(self, rank: int) -> Array | None:
        """The mask on the first `rank` axes. None if it holds everywhere."""
        window, scalar, cuts = self._window, (-1, *(1,) * rank), []
        for axis, start, stop in zip(range(rank), window.starts, window.stops, strict=False):
            if start.any():
                cuts.append(self._along(axis, rank) >= start.reshape(scalar))
            if stop.min() < window.shape[1 + axis]:
                cuts.append(self._along(axis, rank) < stop.reshape(scalar))
        return functools.reduce(np.logical_and, cuts) if cuts else None

    @functools.cached_property
    def offsets(self) -> Array:
        return self._offsets(len(self._window.starts))

    @functools.cached_property
    def mask(self) -> Array | None:
        return self._box(len(self._window.starts))

    @functools.cached_property
    def reaching(self) -> Array | None:
        return self.mask

    @functools.cached_property
    def spans(self) -> Spans:
        window, rank = self._window, len(self._window.starts) - 1
        if window.steps[-1] != 1:
            return super().spans
        shape, scalar, box = window.shape[1:-1], (-1, *(1,) * rank), self._box(rank)
        first, end, rows = window.starts[-1].reshape(scalar), window.stops[-1].reshape(scalar), self._offsets(rank)
        is_live = first < end if box is None else (first < end) & box
        chosen = None if is_live.all() else expand(is_live, shape, len(self.programs))
        parts = (
            expand(each, shape, len(self.programs))
            for each in (rows + first, rows + end, self.programs.reshape(scalar))
        )
        return Spans.joined(*(part.ravel() if chosen is None else part[chosen] for part in parts))

    @functools.cached_property
    def boxes(self) -> list[Boxes]:
        window, rank, found = self._window, self._window.rows.ndim, []
        rows = expand(window.rows, window.shape[1:rank], len(self.programs))
        for piece in window.pieces:
            chosen = piece.box[0] if window.shape[0] > 1 else slice(None)
            axes = list(zip(piece.box[rank:], window.steps, strict=True))
            firsts = rows[chosen, *piece.box[1:rank]] + sum(cut.start * step for cut, step in axes)
            extents = tuple((cut.stop - cut.start, step) for cut, step in axes)
            found.append(Boxes(self.programs[chosen], firsts.reshape(len(firsts), -1), extents))
        return found

    def held(self) -> Array:
        pieces, programs = self._window.pieces, len(self.programs)
        if len(pieces) != 1 or self._window.shape[0] != programs:
            return self.lanes(self._window.load(np.zeros(1, self.buffer.dtype.numpy)))
        return pieces[0].memory[pieces[0].index].ravel()

    def marks(self, name: str) -> Mapping[str, Array]:
        return shadows(self.values if name == "values" else None)

    @property
    def needs_lanes(self) -> bool:
        """Whether the device may touch a masked-off lane outside the storage. That depends on the mask's parts."""
        is_irregular = self.ctx.op in self.ctx.walker.irregularly_masked
        return is_irregular and self.mask is not None and self.outside is not None


def _are_unmarked(*operands: Array | None) -> bool:
    return not any(map(shadows, operands))


@hook
def load_window(
    ctx: Ctx, buffer: Array, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays, exact: Array, other: Array,
    otherwise: Block,
) -> Array:  # fmt: skip
    if _are_unmarked(buffer, rows, *strides, *starts, *stops, exact, other) and (
        window := Window.of(ctx, ctx.op.result.shape, buffer, rows, strides, starts, stops, exact, other)
    ):
        access, tile = _WindowAccess(ctx, window, otherwise), window.load(other)
        if not (access.needs_lanes or nans.has_any(tile)):
            ctx.walker.listeners["access"](access=access)
            has_other = access.ctx.op.args["other"] is not None
            return undefined.loaded(access.ctx, tile, None if has_other else access.mask, None)
    loaded: Array = otherwise()[0]
    return loaded


@hook
def store_window(
    ctx: Ctx, buffer: Array, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays, exact: Array, tile: Array,
    mask: Array | None, otherwise: Block,
) -> None:  # fmt: skip
    if (mask is None or mask.all()) and _are_unmarked(buffer, rows, *strides, *starts, *stops, exact, mask):
        window = Window.of(ctx, ctx.op.args["tile"].shape, buffer, rows, strides, starts, stops, exact, tile)
        if (
            window
            and window.can_store(None)
            and not (access := _WindowAccess(ctx, window, otherwise, tile)).needs_lanes
        ):
            ctx.walker.listeners["access"](access=access)
            window.store(tile, None)
            return
    otherwise(tile)
