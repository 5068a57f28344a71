"""Accesses at affine addresses, as strided views of the storage."""

import itertools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from ascendcore.backend import Block
from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, Arrays, Ctx, accessed, expand, hook, shared

_LANES_PER_PIECE = 1000  # a piece costs about as much as this many lanes of an index array
_MAX_STRIDE = 2**31  # keeps the reach of a window far from wrapping


@attrs.frozen
class _Piece:
    """Consecutive programs with the same bounds. `memory[index]` is their lanes `tile[box]`."""

    box: tuple[slice, ...]
    memory: Array
    index: Array | slice


def _pieces(
    ctx: Ctx, number: int, shape: Shape, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays, programs: int
) -> list[_Piece] | None:
    """The window's pieces, or None if it needs the fallback."""
    steps = [shared(stride) for stride in strides]
    if any(step is None or abs(step) > _MAX_STRIDE for step in steps):
        return None
    bounds = (*starts, *stops)
    varying = [bound[1:] != bound[:-1] for bound in bounds if len(bound) > 1]
    cuts = (np.flatnonzero(np.logical_or.reduce(varying)) + 1).tolist() if varying else []
    if len(cuts) * _LANES_PER_PIECE > programs * math.prod(shape):
        return None
    memory = accessed(ctx, number)
    rows = expand(rows, shape[: rows.ndim - 1], programs)
    pieces = []
    for first, end in itertools.pairwise((0, *cuts, programs)):
        limits = [bound.item(first if len(bound) > 1 else 0) for bound in bounds]
        box = (slice(first, end), *map(slice, limits[: len(shape)], limits[len(shape) :]))
        if all(axis.start < axis.stop for axis in box):
            piece = _piece(memory.storage, -memory.buffer.start, rows[box[: rows.ndim]], steps, box)
            if piece is None:
                return None
            pieces.append(piece)
    return pieces


def _pitch(rows: Array) -> int | None:
    """The distance from each program's row to the next, if there is just one."""
    if rows.ndim > 1:
        return None
    pitch: int = rows.item(min(1, len(rows) - 1)) - rows.item(0)
    ends_fit = rows.item(-1) - rows.item(0) == pitch * (len(rows) - 1)
    return pitch if ends_fit and (len(rows) <= 3 or (rows[1:] - rows[:-1] == pitch).all()) else None


def _piece(storage: Array, origin: int, rows: Array, steps: list[int], box: tuple[slice, ...]) -> _Piece | None:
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
        return _Piece(box, view(rows.item(0), len(rows), pitch), slice(None))
    return _Piece(box, view(lowest, highest - lowest + 1, 1), rows - lowest)


@hook
def load_window(
    ctx: Ctx, buffer: Array, rows: Array, strides: Arrays, starts: Arrays, stops: Arrays, exact: Array, other: Array,
    otherwise: Block,
) -> Array:  # fmt: skip
    number, shape = shared(buffer), ctx.op.result.shape
    programs = max(map(len, (rows, other, *starts, *stops)))
    usable = number is not None and exact.all()
    pieces = _pieces(ctx, number, shape, rows, strides, starts, stops, programs) if usable else None
    if pieces is None:
        (loaded,) = otherwise()
        return np.asarray(loaded)
    parts = [piece.memory[piece.index] for piece in pieces]
    if parts and parts[0].shape == (programs, *shape):
        is_view = isinstance(pieces[0].index, slice)
        return parts[0].copy() if is_view and not accessed(ctx, number).stable else parts[0]
    tile = np.empty((programs, *shape), other.dtype)
    padding = np.broadcast_to(other.reshape(-1, *(1,) * len(shape)), tile.shape)
    for gap in _gaps([piece.box for piece in pieces], tile.shape):
        tile[gap] = padding[gap]
    for piece, part in zip(pieces, parts, strict=True):
        tile[piece.box] = part
    return tile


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
    number, shape = shared(buffer), ctx.op.args["tile"].shape
    mask = None if mask is None or mask.all() else mask
    programs = max(map(len, (rows, tile, *starts, *stops, *(() if mask is None else (mask,)))))
    usable = number is not None and exact.all() and accessed(ctx, number).buffer.writable
    pieces = _pieces(ctx, number, shape, rows, strides, starts, stops, programs) if usable else None
    if pieces is None or not all(_is_plain(piece, mask) for piece in pieces):
        otherwise(tile)
        return
    for piece in pieces:
        part = expand(tile, shape, programs)[piece.box]
        if mask is None:
            piece.memory[piece.index] = part
        else:
            np.copyto(piece.memory, part, where=expand(mask, shape, programs)[piece.box])


def _is_plain(piece: _Piece, mask: Array | None) -> bool:
    """Whether one assignment stores the piece."""
    if _overlaps_itself(piece.memory.shape[1:], list(piece.memory.strides[1:])):
        return False
    # Rows may repeat. NumPy writes them in the order in which the index array lies in memory.
    return isinstance(piece.index, slice) or (mask is None and piece.index.flags.c_contiguous)
