"""`index_select_simd`, as one gather of whole rows."""

import numpy as np

from ascendcore.backend import faults
from ascendcore.ir import Shape
from ascendcore_numpy import memory
from ascendcore_numpy.batch import Array, Arrays, Ctx, accessed, at, first_true, hook, shared


@hook
def index_select_simd(
    ctx: Ctx, buffer: Array, base: Array, axis: int, index: Array, extents: Arrays, offsets: Arrays, shape: Shape
) -> Array:
    def splat(scalar: Array) -> Array:
        return scalar.reshape(-1, *(1,) * len(shape))

    if not (valid := (index >= 0) & (index < extents[axis][:, None])).all():
        lane = first_true(~valid)
        ctx.state.report(faults.outside_source(ctx.op, at(index, lane), at(extents[axis], lane[:1])), lane[0])
    others = tuple(k + 1 for k in range(len(shape)) if k != axis)
    *lanes, columns = np.ix_(*map(np.arange, shape))
    starts, stride, live = splat(base + offsets[-1]), splat(extents[-1]), np.expand_dims(valid, others)
    for k in reversed(range(len(lanes))):
        position = np.expand_dims(index, others) if k == axis else splat(offsets[k]) + lanes[k]
        starts, stride = starts + position * stride, stride * splat(extents[k])
        live = live if k == axis else live & (position < splat(extents[k]))
    in_row = splat(offsets[-1]) + columns < splat(extents[-1])
    if (tile := _whole_rows(ctx, buffer, starts, live, shape[-1])) is None:
        return memory.load(ctx, buffer, starts + columns, live & in_row, None)
    if live.all() and (count := shared(in_row.sum(axis=-1).ravel())) is not None:
        tile[..., count:] = 0
        return tile
    return np.where(live & in_row, tile, np.zeros((), tile.dtype))


def _whole_rows(ctx: Ctx, buffer: Array, starts: Array, live: Array, length: int) -> Array | None:
    """The `length` elements from each live start. None unless they are all inside one storage."""
    if (handle := shared(buffer)) is None:
        return None
    source = accessed(ctx, handle)
    storage, places = source.storage, starts - source.buffer.start if source.buffer.start else starts
    places = (places if live.all() else np.where(live, places, 0))[..., 0]
    if places.min() < 0 or places.max() > len(storage) - length:
        return None
    shape, strides = (len(storage) - length + 1, length), (storage.itemsize,) * 2
    rows: Array = np.ndarray(shape, storage.dtype, storage.view(np.uint8), 0, strides)[places]
    return rows
