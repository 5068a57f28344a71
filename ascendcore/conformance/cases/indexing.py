from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case
from ascendcore.conformance.cases import Cases, by_default
from ascendcore.conformance.samples import EACH_WIDTH, small_values
from ascendcore.ir import Shape, Value, dtypes

_OUTSIDE = "out-of-bounds"
_SLICES: tuple[tuple[Shape, Shape, Shape, Shape], ...] = (
    ((9,), (2,), (7,), (1,)),
    ((9,), (1,), (3,), (3,)),
    ((4, 6), (1, 2), (2, 3), (1, 1)),
    ((5, 20), (0, 1), (3, 9), (2, 2)),
    ((3, 4, 5), (2, 0, 1), (1, 4, 2), (1, 1, 0)),
)
"""The shape of a tile, and the offsets, sizes and strides of a slice."""
_ROW = np.array([10, 11, 12, 13], np.int32)


def _places(offsets: Shape, sizes: Shape, strides: Shape) -> tuple[Array, ...]:
    return np.ix_(*(at + np.arange(size) * step for at, size, step in zip(offsets, sizes, strides, strict=True)))


def _extract(sizes: Shape, strides: Shape, tile: Value, *offsets: Value) -> Value:
    return ops.extract_slice(tile, offsets, sizes, strides)


def _insert(strides: Shape, tile: Value, part: Value, *offsets: Value) -> tuple[Value, Value]:
    return ops.insert_slice(tile, part, offsets, strides), tile


def _pick(tile: Value, *offsets: Value) -> Value:
    return ops.extract_scalar(tile, offsets)


def _pick_both_ways(tile: Value, *offsets: Value) -> tuple[Value, Value]:
    return ops.extract_scalar(tile, offsets), by_default(ops.extract_scalar, tile, offsets)


def take() -> Cases:
    at = np.array([[0, 6, 3], [-1, 7, 2**40]])
    for dtype in EACH_WIDTH:
        x = small_values(dtype, (7,))
        yield Case(str(dtype), ops.take, [x, at], np.stack([x[at[0]], np.zeros(3, x.dtype)]))
    yield Case("one lane", ops.take, [_ROW, np.int64(2)], _ROW[2])


def extract_slice() -> Cases:
    for dtype, (shape, offsets, sizes, strides) in zip(EACH_WIDTH, _SLICES, strict=True):
        x = small_values(dtype, shape)
        expected = x[_places(offsets, sizes, strides)]
        yield Case(f"{dtype} {sizes} of {shape}", partial(_extract, sizes, strides), [x, *np.array(offsets)], expected)
    for offset, lanes in ((-1, [0, 10, 11]), (2, [12, 13, 0])):
        build, inputs = partial(_extract, (3,), (1,)), (_ROW, np.int64(offset))
        yield Case(f"outside, from {offset}", build, inputs, np.array(lanes, np.int32), fault=_OUTSIDE)


def insert_slice() -> Cases:
    for dtype, (shape, offsets, sizes, strides) in zip(EACH_WIDTH, _SLICES, strict=True):
        x, part = small_values(dtype, shape), small_values(dtype, sizes, seed=1)
        expected = x.copy()
        for lane in np.ndindex(sizes):
            expected[tuple(np.add(offsets, np.multiply(lane, strides)))] = part[lane]
        inputs = [x, part, *np.array(offsets)]
        yield Case(f"{dtype} {sizes} into {shape}", partial(_insert, strides), inputs, [expected, x])
    inputs, expected = [_ROW, _ROW[:2], np.int64(3)], np.array([10, 11, 12, 10], np.int32)
    yield Case("outside", partial(_insert, (1,)), inputs, [expected, _ROW], fault=_OUTSIDE)


def extract_scalar() -> Cases:
    for dtype, (shape, offsets, _, _) in zip(EACH_WIDTH, _SLICES, strict=True):
        x = small_values(dtype, shape)
        yield Case(f"{dtype} of {shape}, and its default", _pick_both_ways, [x, *np.array(offsets)], [x[offsets]] * 2)
    yield Case("a negative offset", _pick, [_ROW, np.int64(-1)], np.int32(0), fault=_OUTSIDE)
    yield Case("outside a row", _pick, [_ROW.reshape(2, 2), np.int64(0), np.int64(2)], np.int32(0), fault=_OUTSIDE)


def flip() -> Cases:
    for number, dtype in enumerate(EACH_WIDTH):
        x, axis = small_values(dtype, (3, 4, 17)), number % 3
        yield Case(f"{dtype} along {axis}", partial(ops.flip, axis=axis), [x], np.flip(x, axis))


def concatenate() -> Cases:
    for number, dtype in enumerate(EACH_WIDTH):
        x, axis = small_values(dtype, (3, 4, 9)), number % 3
        yield Case(f"{dtype} along {axis}", partial(ops.concatenate, axis=axis), np.split(x, [1], axis), x)


def take_along() -> Cases:
    for dtype, index_type, axis in zip(EACH_WIDTH, ("i4", "u1", "i2", "i4", "i8"), (0, 1, 0, 1, 1), strict=True):
        x = small_values(dtype, (5, 6))
        at = (small_values(dtypes.int32, (5, 9) if axis else (2, 6), seed=1) % x.shape[axis]).astype(index_type)
        yield Case(
            f"{dtype} along {axis}", partial(ops.take_along, axis=axis), [x, at], np.take_along_axis(x, at, axis)
        )
    at, expected = np.array([3, 4, -1]), np.array([13, 0, 0], np.int32)
    yield Case("outside", partial(ops.take_along, axis=0), [_ROW, at], expected, fault=_OUTSIDE)
