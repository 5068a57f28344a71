"""The answers are loops over lanes, which follow the ops' docstrings."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case, Memory
from ascendcore.conformance.cases import Cases, by_default, index, indices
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


def _select_both_ways(axis: int, extents: Shape, offsets: Shape, shape: Shape, buffer: Value, at: Value) -> Values:
    """By the backend's hook, and by the op's default."""
    operands = buffer, index(_BASE), axis, at, indices(*extents), indices(*offsets), shape
    return ops.index_select_simd(*operands), by_default(ops.index_select_simd, *operands)


def _select_and_overwrite(buffer: Value, at: Value) -> Value:
    rows = ops.index_select_simd(buffer, index(0), 0, at, indices(2, 2), indices(0, 0), (1, 2))
    ops.store(buffer, index(2), ops.constant(0, dtypes.int32))
    return rows


def index_select_simd() -> Cases:
    picks = np.array([1, 0], np.int32)
    for dtype, axis, extents, offsets, shape in (
        (dtypes.float32, 0, (6, 7), (0, 0), (2, 7)),
        (dtypes.float8_e5m2, 0, (21, 2), (0, 1), (2, 1)),
        (dtypes.int16, 0, (2, 3, 7), (0, 1, 2), (2, 4, 3)),
        (dtypes.bfloat16, 1, (3, 2, 7), (2, 0, 5), (2, 2, 16)),
        (dtypes.int64, 1, (3, 2, 7), (0, 0, 7), (1, 2, 2)),
    ):
        storage = _storage(dtype)
        source = np.pad(storage[_BASE:].reshape(extents), (0, max(shape)))
        lanes = [picks if k == axis else np.arange(shape[k]) + start for k, start in enumerate(offsets)]
        build, inputs = partial(_select_both_ways, axis, extents, offsets, shape), (Memory(storage), picks)
        yield Case(f"{dtype} {shape} of {extents}, and its default", build, inputs, [source[np.ix_(*lanes)]] * 2)
    before, after = np.array([[1, 2, 3, 4], [1, 2, 0, 4]], np.int32)
    yield Case("a later store", _select_and_overwrite, [Memory(before, after), picks[:1]], before[None, 2:])
    short, last_row = _storage(dtypes.int32)[:-1], np.array([[42, 43, 0, 0, 0]], np.int32)
    yield Case("outside the storage", _select_simd, [Memory(short), np.array([5])], last_row, fault="out-of-bounds")
    yield Case("a negative index", _select_simd, [Memory(short), np.array([-1])], last_row * 0, fault="out-of-bounds")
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
