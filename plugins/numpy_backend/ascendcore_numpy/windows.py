"""Accesses at affine addresses, as strided views of the storage."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from ascendcore.backend import Block
from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, Arrays, BoundBuffer, Ctx, accessed, expand, hook, pick, shared

_LANES_PER_PIECE = 1000  # a piece costs about as much as this many lanes of an index array
_WORTH_SHARING = 1000  # lanes in a tile
_MAX_STRIDE = 2**31  # keeps the reach of a window far from wrapping


@attrs.frozen
class Piece:
    """Consecutive programs with the same bounds. `memory[index]` is their lanes `tile[box]`."""

    box: tuple[slice, ...]
    memory: Array
    index: Array | slice


@attrs.frozen
class Window:
    """The operands of a window, as views of the storage."""

    handle: int
    memory: BoundBuffer
    shape: Shape
    """Of its tile, with the programs first."""
    rows: Array
    steps: list[int]
    starts: Arrays
    stops: Arrays
    pieces: list[Piece]

    @classmethod
    def of(
        cls, ctx: Ctx, shape: Shape, buffer: Array, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays,
        exact: Array, *values: Array,
    ) -> "Window | None":  # fmt: skip
        """None if it needs the fallback. `values` are the op's other operands, which may differ between programs."""
        handle, steps, bounds = shared(buffer), [shared(stride) for stride in strides], (*starts, *stops)
        if handle is None or not exact.all() or any(step is None or abs(step) > _MAX_STRIDE for step in steps):
            return None
        programs = max(map(len, (rows, *bounds, *values)))
        varying = [bound[1:] != bound[:-1] for bound in bounds if len(bound) > 1]
        cuts = (np.flatnonzero(functools.reduce(np.logical_or, varying)) + 1).tolist() if varying else []
        if len(cuts) * _LANES_PER_PIECE > programs * math.prod(shape):
            return None
        memory, every_row = accessed(ctx, handle), expand(rows, shape[: rows.ndim - 1], programs)
        pieces = []
        for first, end in itertools.pairwise((0, *cuts, programs)):
            limits = [bound.item(first if len(bound) > 1 else 0) for bound in bounds]
            box = (slice(first, end), *map(slice, limits[: len(shape)], limits[len(shape) :]))
            if all(axis.start < axis.stop for axis in box):
                piece = _piece(memory.storage, -memory.buffer.start, every_row[box[: rows.ndim]], steps, box)
                if piece is None:
                    return None
                pieces.append(piece)
        return cls(handle, memory, (programs, *shape), rows, steps, starts, stops, pieces)

    def load(self, other: Array) -> Array:
        parts = [piece.memory[piece.index] for piece in self.pieces]
        if parts and parts[0].shape == self.shape:
            is_view = isinstance(self.pieces[0].index, slice)
            return parts[0].copy() if is_view and not self.memory.stable else parts[0]
        tile = np.empty(self.shape, other.dtype)
        padding = other.reshape(-1, *(1,) * (tile.ndim - 1))
        for gap in _gaps([piece.box for piece in self.pieces], tile.shape):
            tile[gap] = padding if len(padding) == 1 else padding[gap[0]]
        for piece, part in zip(self.pieces, parts, strict=True):
            tile[piece.box] = part
        return tile

    def can_store(self, mask: Array | None) -> bool:
        return self.memory.buffer.writable and all(_is_plain(piece, mask) for piece in self.pieces)

    def store(self, tile: Array, mask: Array | None) -> None:
        programs, shape = self.shape[0], self.shape[1:]
        for piece in self.pieces:
            part = expand(tile, shape, programs)[piece.box]
            if mask is None:
                piece.memory[piece.index] = part
            else:
                np.copyto(piece.memory, part, where=expand(mask, shape, programs)[piece.box])


def _pitch(rows: Array) -> int | None:
    """The distance from each program's row to the next, if there is just one."""
    if rows.ndim > 1:
        return None
    pitch: int = rows.item(min(1, len(rows) - 1)) - rows.item(0)
    ends_fit = rows.item(-1) - rows.item(0) == pitch * (len(rows) - 1)
    return pitch if ends_fit and (len(rows) <= 3 or (rows[1:] - rows[:-1] == pitch).all()) else None


def _piece(storage: Array, origin: int, rows: Array, steps: list[int], box: tuple[slice, ...]) -> Piece | None:
    inner = box[rows.ndim :]
    extents = [axis.stop - axis.start for axis in inner]
    origin += sum(axis.start * step for axis, step in zip(inner, steps, strict=True))
    reaches = [(extent - 1) * step for extent, step in zip(extents, steps, strict=True)]
    pitch = _pitch(rows)
    lowest, highest = (int(rows.min()), int(rows.max())) if pitch is None else sorted((rows.item(0), rows.item(-1)))
    below, above = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
    if origin + lowest + below < 0 or origin + highest + above >= len(storage):
        return None

    def view(first: int, count: int, step: int) -> Array:
        strides = [each * storage.itemsize for each in (step, *steps)]
        return np.ndarray(
            (count, *extents), storage.dtype, storage.view(np.uint8), (origin + first) * storage.itemsize, strides
        )

    if pitch is not None:
        return Piece(box, view(rows.item(0), len(rows), pitch), slice(None))
    return Piece(box, view(lowest, highest - lowest + 1, 1), rows - lowest)


@hook
def load_window(
    ctx: Ctx, buffer: Array, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays, exact: Array, other: Array,
    otherwise: Block,
) -> Array:  # fmt: skip
    shape = ctx.op.result.shape
    if repeats := _repeats(shape, rows, (*starts, *stops), other):
        rows, other = rows[repeats.originals], pick(other, repeats.originals)
        starts, stops = (tuple(pick(bound, repeats.originals) for bound in bounds) for bounds in (starts, stops))
    if not (window := Window.of(ctx, shape, buffer, rows, strides, starts, stops, exact, other)):
        return np.asarray(otherwise()[0])
    tile = window.load(other)
    return tile.take(repeats.choices, axis=0) if repeats else tile


class _Repeats(NamedTuple):
    """Program `k` loads the same tile as program `originals[choices[k]]`."""

    originals: Array
    choices: Array


def _repeats(shape: Shape, rows: Array, bounds: Arrays, other: Array) -> _Repeats | None:
    """A ragged tile that many programs load, as a matmul's factor is, need be padded only once."""
    if math.prod(shape) < _WORTH_SHARING or rows.ndim > 1 or _pitch(rows) is not None:
        return None
    if all(shared(bound) is not None for bound in bounds):
        return None
    _, originals, choices = np.unique(rows, return_index=True, return_inverse=True)
    are_equal = (pick(each, originals[choices]).tobytes() == each.tobytes() for each in (*bounds, other))
    return _Repeats(originals, choices) if 2 * len(originals) <= len(rows) and all(are_equal) else None


def _gaps(boxes: list[tuple[slice, ...]], shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Slices that cover what `boxes`, which are in the order of their programs, leave of an array."""
    done = 0
    for box in boxes:
        before = [done, *(0,) * (len(box) - 1)]
        for axis, (part, first) in enumerate(zip(box, before, strict=True)):
            if part.start > first:
                yield (*box[:axis], slice(first, part.start))
            if axis and part.stop < shape[axis]:
                yield (*box[:axis], slice(part.stop, None))
        done = box[0].stop
    yield (slice(done, None),)


def _overlaps_itself(shape: Shape, strides: list[int]) -> bool:
    """Whether two lanes might share an address, in which case their order matters."""
    reach = 0
    for stride, extent in sorted((abs(stride), extent) for stride, extent in zip(strides, shape, strict=True)):
        if extent > 1 and stride <= reach:
            return True
        reach += stride * (extent - 1)
    return False


@hook
def store_window(
    ctx: Ctx, buffer: Array, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays, exact: Array, tile: Array,
    mask: Array | None, otherwise: Block,
) -> None:  # fmt: skip
    mask = None if mask is None or mask.all() else mask
    values = (tile,) if mask is None else (tile, mask)
    window = Window.of(ctx, ctx.op.args["tile"].shape, buffer, rows, strides, starts, stops, exact, *values)
    if window and window.can_store(mask):
        window.store(tile, mask)
    else:
        otherwise(tile)


def _is_plain(piece: Piece, mask: Array | None) -> bool:
    """Whether one assignment stores the piece."""
    if _overlaps_itself(piece.memory.shape[1:], list(piece.memory.strides[1:])):
        return False
    # Rows may repeat. NumPy writes them in the order in which the index array lies in memory.
    return isinstance(piece.index, slice) or (mask is None and piece.index.flags.c_contiguous)
