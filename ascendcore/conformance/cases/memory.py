from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, index, indices
from ascendcore.conformance.samples import edge_values, of_kind, small_values
from ascendcore.ir import Kind, Value, Values, dtypes, region

_ROW = np.array([10, 11, 12, 13], np.int32)
_AROUND = np.array([-1, 0, 3, 4, 2**40])


def _from_either(first: Value, second: Value, is_first: Value, offsets: Value) -> Value:
    return ops.load(ops.where(is_first, first, second), offsets)


def _before_and_after(buffer: Value, tile: Value) -> Values:
    offsets = ops.cast(ops.iota(tile.size), dtypes.int64)
    before = ops.load(buffer, offsets)
    ops.store(buffer, offsets, tile)
    return before, ops.load(buffer, offsets)


def load() -> Cases:
    for dtype in of_kind(Kind.DATA):
        x = edge_values(dtype)
        yield Case(str(dtype), ops.load, [Memory(x), np.arange(len(x))[::-1]], x[::-1])
    row, mask = Memory(_ROW), np.array([False, True, True, False, False])
    padded = np.array([0, 10, 13, 0, 0], np.int32)
    yield Case("a scalar", ops.load, [row, np.int64(2)], _ROW[2])
    yield Case("masked", ops.load, [row, _AROUND, mask], padded)
    other = -np.arange(5, dtype=np.int32)
    yield Case("masked, with other", ops.load, [row, _AROUND, mask, other], np.where(mask, padded, other))
    yield Case("outside", ops.load, [row, _AROUND], padded, fault="out-of-bounds")
    inputs = (row, Memory(-_ROW), mask[:4], np.arange(4))
    yield Case("a buffer for each lane", _from_either, inputs, np.where(mask[:4], _ROW, -_ROW))
    yield Case("before and after a store", _before_and_after, [Memory(_ROW, -_ROW), -_ROW], [_ROW, -_ROW])


def store() -> Cases:
    for dtype in of_kind(Kind.DATA):
        x = edge_values(dtype)
        yield Case(str(dtype), ops.store, [Memory(x, x[::-1]), np.arange(len(x))[::-1], x])
    tile, ends = np.arange(5, dtype=np.int32), Memory(_ROW, np.array([1, 11, 12, 2], np.int32))
    yield Case("masked", ops.store, [ends, _AROUND, tile, np.array([False, True, True, False, False])])
    yield Case("outside", ops.store, [ends, _AROUND, tile], fault="out-of-bounds")
    last = Memory(_ROW, np.array([10, 3, 2, 13], np.int32))
    yield Case("the last lane wins", ops.store, [last, np.array([[1, 2], [2, 1]]), tile[:4].reshape(2, 2)])


_SHAPE, _STRIDES, _STARTS, _STOPS = (3, 5), (20, 2), (0, 1), (2, 4)
_ROWS, _COLUMNS = np.indices(_SHAPE)
_STEPS = _ROWS * 20 + _COLUMNS * 2
_INSIDE = (_ROWS < 2) & (_COLUMNS >= 1) & (_COLUMNS < 4)
_WINDOWS = (("exact", 3, True), ("not exact", 3, False), ("outside", 36, True))
"""A name, the offset of the first lane, and `exact`. The fallback of one that is not exact goes one element further."""


def _bounds() -> tuple[Values, Values, Values]:
    return indices(*_STRIDES), indices(*_STARTS), indices(*_STOPS)


def _load_window(first: int, buffer: Value, exact: Value, offsets: Value, mask: Value) -> Value:
    other = ops.constant(99, dtypes.float32)
    otherwise = region(lambda: [ops.load(buffer, offsets, mask, ops.broadcast(other, _SHAPE))])
    return ops.load_window(buffer, index(first), *_bounds(), exact, other, otherwise)


def _store_window(first: int, buffer: Value, exact: Value, offsets: Value, mask: Value, tile: Value) -> None:
    def scatter(stored: Value) -> Values:
        ops.store(buffer, offsets, stored, mask)
        return ()

    ops.store_window(buffer, index(first), *_bounds(), exact, tile, None, region(scatter, tile.type))


def load_window() -> Cases:
    x = np.arange(1, 61, dtype=np.float32)
    for name, first, exact in _WINDOWS:
        offsets = first + (not exact) + _STEPS
        expected = np.where(_INSIDE, np.pad(x, (0, 60))[offsets], 99)
        inputs = (Memory(x), np.bool_(exact), offsets, _INSIDE)
        fault = "out-of-bounds" if name == "outside" else None
        yield Case(name, partial(_load_window, first), inputs, expected, fault=fault)


def store_window() -> Cases:
    tile = small_values(dtypes.float32, _SHAPE)
    for name, first, exact in _WINDOWS:
        offsets, after = first + (not exact) + _STEPS, np.full(120, 99, np.float32)
        after[offsets[_INSIDE]] = tile[_INSIDE]
        inputs = (Memory(np.full(60, 99, np.float32), after[:60]), np.bool_(exact), offsets, _INSIDE, tile)
        yield Case(name, partial(_store_window, first), inputs, fault="out-of-bounds" if name == "outside" else None)
