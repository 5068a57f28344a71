"""The answers are loops over lanes, which follow the ops' docstrings."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case, Memory
from ascendcore.conformance.cases import Cases, index, indices
from ascendcore.conformance.samples import small_values
from ascendcore.ir import DType, Shape, Value, Values, dtypes

_TABLE, _STRIDES, _BASE = (6, 7), (7, 1), 3
_TYPES = ((dtypes.float32, np.int32), (dtypes.float16, np.int64), (dtypes.bfloat16, np.int32))
_OTHER = 99


def _storage(dtype: DType) -> Array:
    return np.arange(_BASE + 42).astype(dtype.numpy)


def _table(storage: Array) -> Array:
    return storage[_BASE:].reshape(_TABLE)


def _wrapped(picked: int, axis: int) -> int | None:
    return picked % _TABLE[axis] if -_TABLE[axis] <= picked < _TABLE[axis] else None


def _operands(
    buffer: Value, at: Value, axis: int, ends: Shape, starts: Shape
) -> tuple[Value, Value, Value, Value, int, Values, Values, Values]:
    return buffer, index(_BASE), at, index(_TABLE[axis]), axis, indices(*_STRIDES), indices(*ends), indices(*starts)


def _select_simd(buffer: Value, at: Value) -> Value:
    return ops.index_select_simd(buffer, index(_BASE), 0, at, indices(*_TABLE), indices(0, 4), (at.size, 5))


def index_select_simd() -> Cases:
    for dtype, at in ((dtypes.float32, [5, 0, 5]), (dtypes.int8, [2]), (dtypes.float16, [1, 6])):
        storage = _storage(dtype)
        expected = np.pad(_table(storage), (0, 2))[at, 4:]
        fault = "out-of-bounds" if 6 in at else None
        yield Case(f"{dtype} rows {at}", _select_simd, [Memory(storage), np.array(at)], expected, fault=fault)


_ELEMENTWISE = ((0, (3, 6), (0, 2)), (1, (3, 5), (1, 0)), (1, (2, 4), (0, 0)))
"""The axis, the ends and the starts."""


def _live_lanes(at: Array, axis: int, ends: Shape, starts: Shape) -> Iterator[tuple[Shape, Shape]]:
    """Each with its place in the table."""
    for lane in np.ndindex(at.shape):
        place, picked = np.add(starts, lane), _wrapped(at.item(lane), axis)
        if picked is not None and all(place < ends):
            place[axis] = picked
            yield lane, tuple(place)


def _gather(layout: tuple[int, Shape, Shape], buffer: Value, at: Value, other: Value) -> Value:
    return ops.gather_out_to_ub(*_operands(buffer, at, *layout), other)


def gather_out_to_ub() -> Cases:
    for (dtype, index_type), layout in zip(_TYPES, _ELEMENTWISE, strict=True):
        storage, at = _storage(dtype), small_values(dtypes.int32, (3, 5)).astype(index_type)
        expected = np.full(at.shape, _OTHER, dtype.numpy)
        for lane, place in _live_lanes(at, *layout):
            expected[lane] = _table(storage)[place]
        yield Case(str(dtype), partial(_gather, layout), [Memory(storage), at, dtype.numpy.type(_OTHER)], expected)


def _scatter(layout: tuple[int, Shape, Shape], buffer: Value, at: Value, tile: Value) -> None:
    ops.scatter_ub_to_out(*_operands(buffer, at, *layout), tile)


def scatter_ub_to_out() -> Cases:
    for (dtype, index_type), layout in zip(_TYPES, _ELEMENTWISE, strict=True):
        after, at = _storage(dtype), small_values(dtypes.int32, (3, 5)).astype(index_type)
        tile = small_values(dtype, at.shape, seed=1)
        for lane, place in _live_lanes(at, *layout):
            _table(after)[place] = tile[lane]
        yield Case(str(dtype), partial(_scatter, layout), [Memory(_storage(dtype), after), at, tile])


_ROWS = [4, -1, 6, 0, 2]


def _put(buffer: Value, at: Value, tile: Value) -> None:
    ops.index_put(*_operands(buffer, at, 0, (5, 6), (1, 2)), tile)


def index_put() -> Cases:
    for dtype, index_type in _TYPES:
        after, tile = _storage(dtype), small_values(dtype, (5, 5))
        _table(after)[[4, 5, 0], 2:6] = tile[[0, 1, 3], :4]
        yield Case(str(dtype), _put, [Memory(_storage(dtype), after), np.array(_ROWS, index_type), tile])


def _select(buffer: Value, at: Value, other: Value, out: Value) -> Value:
    return ops.index_select(*_operands(buffer, at, 0, (4, 6), (0, 2)), other, out)


def index_select() -> Cases:
    for dtype, index_type in _TYPES:
        storage, out = _storage(dtype), small_values(dtype, (5, 5))
        expected = out.copy()
        expected[[0, 1, 3], :4], expected[2, :4] = _table(storage)[[4, 5, 0], 2:6], _OTHER
        inputs = (Memory(storage), np.array(_ROWS, index_type), dtype.numpy.type(_OTHER), out)
        yield Case(str(dtype), _select, inputs, expected)
