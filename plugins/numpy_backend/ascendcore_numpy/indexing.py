import numpy as np

from ascendcore import ops
from ascendcore.backend import faults
from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, Arrays, Ctx, at, expand, first_true, hook, shared


@hook
def take(ctx: Ctx, vector: Array, indices: Array) -> Array:
    (extent,) = ctx.op.args["vector"].shape
    inside = indices.view(np.uint64) < extent
    rows = np.arange(len(vector)).reshape(-1, *(1,) * (indices.ndim - 1))
    picked: Array = expand(vector, (extent,))[rows, np.where(inside, indices, 0)]
    return picked if inside.all() else np.where(inside, picked, np.zeros((), picked.dtype))


def _as_slices(ctx: Ctx, offsets: Arrays, sizes: Shape, strides: Shape) -> tuple[slice, ...] | None:
    """The slice as plain indexing, if it is inside the tile and the same in every program."""
    slices = [slice(None)]
    lasts = ops.last_offsets(ctx.op.args["tile"].shape, sizes, strides)
    for offset, last, size, stride in zip(map(shared, offsets), lasts, sizes, strides, strict=True):
        if offset is None or not 0 <= offset <= last or stride == 0:
            return None
        slices.append(slice(offset, offset + (size - 1) * stride + 1, stride))
    return tuple(slices)


def _as_indices(ctx: Ctx, programs: int, offsets: Arrays, sizes: Shape, strides: Shape) -> tuple[Arrays, Array]:
    """An index array for each axis, and which lanes are inside the tile."""
    rows, *lanes = np.ix_(*map(np.arange, (programs, *sizes)))
    indices, inside = [rows], np.ones(rows.shape, bool)
    for offset, lane, stride, extent in zip(offsets, lanes, strides, ctx.op.args["tile"].shape, strict=True):
        indices.append(offset.reshape(-1, *(1,) * len(sizes)) + lane * stride)
        inside = inside & (indices[-1].view(np.uint64) < extent)
    return tuple(np.broadcast_arrays(*indices)), inside


def _report_outside(ctx: Ctx, offsets: Arrays, inside: Array | None) -> None:
    if inside is not None and not inside.all():
        row = first_true(~inside)[0]
        ctx.state.report(faults.outside_tile(ctx.op, [at(offset, (row,)) for offset in offsets]), row)


def sliced(ctx: Ctx, tile: Array, offsets: Arrays, sizes: Shape, strides: Shape) -> tuple[Array, Array | None]:
    """The slice, and which of its lanes are inside the tile. None stands for all."""
    shape = ctx.op.args["tile"].shape
    if slices := _as_slices(ctx, offsets, sizes, strides):
        return expand(tile, shape)[slices], None
    programs = max(map(len, (tile, *offsets)))
    indices, inside = _as_indices(ctx, programs, offsets, sizes, strides)
    part = np.zeros(inside.shape, tile.dtype)
    part[inside] = expand(tile, shape, programs)[tuple(index[inside] for index in indices)]
    return part, inside


@hook
def extract_slice(ctx: Ctx, tile: Array, offsets: Arrays, sizes: Shape, strides: Shape) -> Array:
    part, inside = sliced(ctx, tile, offsets, sizes, strides)
    _report_outside(ctx, offsets, inside)
    return part


@hook
def extract_scalar(ctx: Ctx, tile: Array, offsets: Arrays) -> Array:
    shape, position = ctx.op.args["tile"].shape, [*map(shared, offsets)]
    if all(each is not None and 0 <= each < extent for each, extent in zip(position, shape, strict=True)):
        return expand(tile, shape)[:, *position]
    places = np.stack(np.broadcast_arrays(*offsets))  # by axis, then by program
    inside = ((places >= 0) & (places < np.c_[list(shape)])).all(axis=0)
    if not inside.all():
        (row,) = first_true(~inside)
        ctx.state.report(faults.outside_tile(ctx.op, places[:, row].tolist()), row)
    return np.where(inside, expand(tile, shape)[np.arange(len(tile)), *places * inside], np.zeros((), tile.dtype))


@hook
def insert_slice(ctx: Ctx, tile: Array, part: Array, offsets: Arrays, strides: Shape) -> Array:
    source, sizes = ctx.op.args["tile"], ctx.op.args["part"].shape
    programs = max(map(len, (tile, part, *offsets)))
    if source not in ctx.state.run.private or tile.shape != (programs, *source.shape):
        tile = expand(tile, source.shape, programs).copy()
    if slices := _as_slices(ctx, offsets, sizes, strides):
        tile[slices] = part
    else:
        indices, inside = _as_indices(ctx, programs, offsets, sizes, strides)
        _report_outside(ctx, offsets, inside)
        tile[tuple(index[inside] for index in indices)] = expand(part, sizes, programs)[inside]
    return tile


@hook
def flip(tile: Array, axis: int) -> Array:
    return np.flip(tile, axis + 1)
