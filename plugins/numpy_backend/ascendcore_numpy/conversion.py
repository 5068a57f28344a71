import functools

import numpy as np

from ascendcore.ir import DType, dtypes
from ascendcore_numpy.batch import Array, Ctx, hook

_INT64_END = 2.0**63
_E4M3_MAX = 448


@functools.cache
def _every_float16() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


@hook
def cast(ctx: Ctx, tile: Array, dtype: DType) -> Array:
    if tile.dtype == np.float16 and dtype is dtypes.float32:  # twice as fast as NumPy's own conversion
        return _every_float16().take(tile.view(np.uint16), mode="wrap")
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
