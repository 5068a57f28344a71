"""The indexed ops on random shapes, against plain loops over their formulas."""

import math

import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al
from triton.language.extra.ascend import libdevice as wheel

import ascendcore
from support import bfloat16, fails, same

pytestmark = pytest.mark.usefixtures("backend")

BOUNDARY = 4
LIMIT = tl.constexpr(BOUNDARY)
TYPES = [(np.float32, np.int32), (np.float16, np.int64), (bfloat16, np.int32)]


@triton.jit
def whole(pointer, SHAPE: tl.constexpr):
    return tl.load(pointer + tl.arange(0, math.prod(SHAPE))).reshape(SHAPE)


@triton.jit
def gather_and_scatter(source, target, index, values, strides, ends, starts, DIM: tl.constexpr, SHAPE: tl.constexpr):
    picks = whole(index, SHAPE)
    al.scatter_ub_to_out(target, whole(values, SHAPE), picks, LIMIT, DIM, strides, ends, starts)
    got = al.gather_out_to_ub(source, picks, LIMIT, DIM, strides, ends, starts, other=-7)
    tl.store(values + tl.arange(0, got.numel), got.ravel())


@triton.jit
def put(target, index, values, strides, ends, starts, DIM: tl.constexpr, SHAPE: tl.constexpr):
    al.index_put(target, whole(index, (1, SHAPE[DIM])), whole(values, SHAPE), DIM, LIMIT, ends, starts, strides)


def random_cases(rank, dims):
    """One shape, so one compilation, with several draws of all that is passed at run time."""
    rng = np.random.default_rng(rank)
    shape, dim = tuple(rng.integers(2, 5, rank).tolist()), int(rng.integers(dims))
    dtype, index_type = TYPES[rank % 3]
    for _ in range(8):
        memory = rng.integers(1, 99, (8,) * rank).astype(dtype)
        order = rng.permutation(rank) if rng.random() < 0.3 else range(rank)
        strides = tuple(8 ** int(rank - 1 - axis) for axis in order)
        starts = rng.integers(0, 3, rank)
        ends = starts + shape + rng.integers(-1, 2, rank)
        index = rng.integers(-BOUNDARY - 2, BOUNDARY + 2, shape).astype(index_type)
        values = rng.integers(100, 200, shape).astype(dtype)
        yield shape, dim, memory.ravel(), index, values, (strides, tuple(ends.tolist()), tuple(starts.tolist()))


def address(p, i, dim, strides, ends, starts, *, adds_start):
    i = i + BOUNDARY if i < 0 else i
    q = [start + position for start, position in zip(starts, p, strict=True)]
    if not 0 <= i < BOUNDARY or any(place >= end for place, end in zip(q, ends, strict=True)):
        return None
    q[dim] = i + starts[dim] * adds_start
    return sum(place * stride for place, stride in zip(q, strides, strict=True))


@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_gather_and_scatter(rank):
    for shape, dim, source, index, values, layout in random_cases(rank, dims=rank):
        gathered, scattered = np.full_like(values, -7), source.copy()
        for p in np.ndindex(shape):
            if (at := address(p, int(index[p]), dim, *layout, adds_start=True)) is not None:
                gathered[p], scattered[at] = source[at], values[p]
        target = source.copy()
        gather_and_scatter[(1,)](source, target, index, values, *layout, dim, shape)
        same(values, gathered)
        same(target, scattered)


@pytest.mark.parametrize("rank", [2, 3, 4, 5])
def test_index_put(rank):
    for shape, dim, target, index, values, layout in random_cases(rank, dims=rank - 1):
        expected = target.copy()
        for p in np.ndindex(shape):
            if (at := address(p, int(index.flat[p[dim]]), dim, *layout, adds_start=False)) is not None:
                expected[at] = values[p]
        put[(1,)](target, index, values, *layout, dim, shape)
        same(target, expected)


@triton.jit
def select(source, index, out, extents, offsets, DIM: tl.constexpr, SHAPE: tl.constexpr):
    got = al.index_select_simd(source, DIM, whole(index, SHAPE[DIM : DIM + 1]), extents, offsets, SHAPE)
    tl.store(out + tl.arange(0, got.numel), got.ravel())


@pytest.mark.parametrize("rank", [2, 3, 4])
def test_index_select_simd(rank):
    for shape, dim, source, index, out, (_, _, starts) in random_cases(rank, dims=rank - 1):
        select[(1,)](source, abs(index), out, (8,) * rank, starts, dim, shape)
        for p in np.ndindex(shape):
            q = [abs(index.flat[p[axis]]) if axis == dim else starts[axis] + p[axis] for axis in range(rank)]
            assert out[p] == source.reshape((8,) * rank)[tuple(q)]


@triton.jit
def other_spellings(source, index, out):
    picks, at = whole(index, (2, 3)), tl.arange(0, 6).reshape(2, 3)
    rows = wheel.gather_out_to_ub(
        source, index_tile=picks, index_boundary=4, dim=0, src_stride=(3, 1), index_shape=(2, 3), offsets=(0, 0)
    )
    tl.store(out + at, rows)
    tl.store(out + 6 + at, al.custom("__builtin_gather_load", source, picks, 4, 0, (3, 1), (2, 3), (0, 0), out=rows))
    two = whole(index, (2,))
    wheel.index_put(out + 12, two, rows, 0, (4, 3), (0, 0))
    al.custom("__builtin_index_put", out + 24, two, rows, 0, 4, (4, 3), (0, 0), (3, 1))
    al.custom("__builtin_scatter_store", out + 36, rows, picks, 4, 0, (3, 1), (2, 3), (0, 0))
    (out + 48).scatter_ub_to_out(5.0, picks, 4, 0, (3, 1), (2, 3), (0, 0))
    start = tl.full((2, 3, 2), -1, tl.float32)
    got = al.custom("__builtin_index_select", source, picks, 0, 3, (2, 2, 3), (0, 1), (3, 1), other=9, out=start)
    tl.store(out + 60 + tl.arange(0, 12), got.ravel())


def test_the_wheels_signatures_and_the_built_in_custom_ops():
    source, index = np.arange(1, 13, dtype=np.float32).reshape(4, 3), np.int32([[3, 1, 0], [2, 0, 1]])
    out = np.zeros((6, 4, 3), np.float32)
    other_spellings[(1,)](source, index, out)
    rows, put_rows, scattered = np.take_along_axis(source, index, 0), np.zeros((4, 3)), np.zeros((4, 3))
    put_rows[[3, 1]] = rows
    np.put_along_axis(scattered, index, rows, 0)
    same(out[:5], [[*rows, *rows], put_rows, put_rows, scattered, 5 * (scattered > 0)])
    same(out[5].reshape(2, 3, 2), [[[9, 9], [5, 6], [-1, -1]], [[8, 9], [2, 3], [-1, -1]]])


def gather_with(index, strides, ends, starts):
    memory, values = np.zeros(99, np.float32), np.zeros(index.shape, np.float32)
    with ascendcore.use(error=["device-differs"]):
        gather_and_scatter[(1,)](memory, memory.copy(), index, values, strides, ends, starts, 0, index.shape)


def test_where_the_device_departs_from_the_formula():
    index = np.zeros(1030, np.int32)
    gather_with(index, (1,), (1000,), (0,))  # a dead tail loses nothing
    with fails("device-differs", "start_offset[dim], here 2"):
        gather_with(index, (1,), (1030,), (2,))
    with fails("device-differs", "last stride as 1, not 3"):
        gather_with(index + 1, (3,), (1030,), (0,))
    index[5] = BOUNDARY
    with fails("device-differs", "1024 lanes after a dead one"):
        gather_with(index, (1,), (1030,), (0,))


def test_the_device_bounds_a_rank_four_put_differently():
    target, values, layout = np.zeros(8, np.float32), np.ones(4, np.float32), ((2, 2, 2, 1), (2, 1, 1, 2), (0,) * 4)
    with ascendcore.use(error=["device-differs"]):
        put[(1,)](target, np.int32([1, 0]), values, *layout, 0, (2, 1, 1, 2))
        with fails("device-differs", "here 3"):
            put[(1,)](target, np.int32([3, 0]), values, *layout, 0, (2, 1, 1, 2))


def test_a_live_lane_outside_the_storage():
    with fails("out-of-bounds", "'target' at offset 150", at="scatter_ub_to_out"):
        gather_with(np.int32([3]), (50,), (1,), (0,))
