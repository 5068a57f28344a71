import functools

import numpy as np

from ascendcore.ir import DType, dtypes
from ascendcore_numpy.batch import Array, Ctx, hook

_INT64_END = 2.0**63
_E4M3_MAX = 448
_LEAST_NORMAL_FLOAT16 = 2.0**-14
_WORTH_SAMPLING = 1 << 12
_SAMPLED_EVERY = 127
_MANY = 16  # one lane in this many


@functools.cache
def _every_float16() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def _to_float16(tile: Array) -> Array:
    """NumPy takes 25 times as long for a lane that underflows. If many do, they are rounded beforehand."""
    sample = np.abs(tile.flat[::_SAMPLED_EVERY])
    if np.count_nonzero((sample < _LEAST_NORMAL_FLOAT16) & (sample > 0)) * _MANY > len(sample):
        size = np.abs(tile)
        # From 0.5 to 1, float32 has the same spacing as the subnormals of float16.
        tile = np.where(size < _LEAST_NORMAL_FLOAT16, np.copysign(size + 0.5 - 0.5, tile), tile)
    return tile.astype(np.float16)


@hook
def cast(ctx: Ctx, tile: Array, dtype: DType) -> Array:
    if tile.dtype == np.float16 and dtype is dtypes.float32:  # twice as fast as NumPy's own conversion
        return _every_float16().take(tile.view(np.uint16), mode="wrap")
    if dtype is dtypes.float16 and tile.dtype == np.float32 and tile.size >= _WORTH_SAMPLING:
        return _to_float16(tile)
    if dtype is dtypes.float8_e4m3fn:
        tile = np.clip(tile, -_E4M3_MAX, _E4M3_MAX)
    if not (dtype.is_int and ctx.op.args["tile"].dtype.is_float):
        return tile.astype(dtype.numpy)
    if np.abs(tile).max() < _INT64_END:
        return tile.astype(np.int64).astype(dtype.numpy, copy=False)
    end = _INT64_END
    if dtype is dtypes.uint64:  # the upper half of its range wraps to int64's lower half
        tile, end = np.where((tile >= end) & (tile < 2 * end), tile - 2 * end, tile), 2 * end
    wrapped = np.where((tile >= -_INT64_END) & (tile < _INT64_END), tile, 0).astype(np.int64).astype(dtype.numpy)
    return np.where(
        tile >= end, dtype.numpy.type(dtype.max), np.where(tile < -_INT64_END, dtype.numpy.type(dtype.min), wrapped)
    )


@hook
def bitcast(tile: Array, dtype: DType) -> Array:
    return tile.view(dtype.numpy)
