"""Addresses that are affine piece by piece, held to NumPy's arithmetic on every lane."""

import itertools

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import fails, same

SIZE, LANES = 5000, 300


@pytest.fixture(autouse=True)
def _cpp():
    with ascendcore.use("cpp", always_optimize=True):
        yield


@triton.jit
def wander(x, loaded, stored, summed, olds, given, TYPE: tl.constexpr):
    first, step, n, m, scale, limit = [tl.load(given + k).to(TYPE) for k in tl.static_range(6)]
    lane = tl.arange(0, 300)
    i = first + lane * step
    at = tl.where(i // n % m == 1, tl.minimum(i % n, 40), i % n * scale + i // n % m) + 2500
    live = ((i < limit) | (i % 64 != 3)) & (at >= 0) & (at <= 4999)
    tl.store(loaded + lane, tl.load(x + at, live, -1))
    tl.store(stored + at, lane, live)
    tl.store(olds + lane, tl.atomic_add(summed + at, lane, live))


def expected_lanes(first, step, n, m, scale, limit):
    def divided(a, b):
        return (a - np.fmod(a, b)) // b if b else np.full_like(a, -1)

    def left(a, b):
        return np.fmod(a, b) if b else np.full_like(a, -1)

    i = first + np.arange(LANES, dtype=first.dtype) * step
    at = np.where(left(divided(i, n), m) == 1, np.minimum(left(i, n), 40), left(i, n) * scale + left(divided(i, n), m))
    at += 2500
    return at, ((i < limit) | (np.fmod(i, 64) != 3)) & (at >= 0) & (at < SIZE)


@pytest.mark.parametrize(("dtype", "name"), [(np.int32, tl.int32), (np.int64, tl.int64)])
def test_loads_stores_and_atomics_reach_the_same_elements_as_lane_by_lane(dtype, name):
    rng, x, most = np.random.default_rng(0), np.arange(SIZE, dtype=np.int32), np.iinfo(dtype).max
    for _ in range(400):
        first = int(rng.choice([0, 977, -150, 2**31 - 200, most - 100, -most]))
        step, n = rng.choice([1, 1, 1, 2, 0, -1, 96, 2**30]), rng.choice([96, 1000, 32, 3, 1, 0, -50, most])
        limit = min(most, first + int(rng.integers(0, 400)))
        given = np.array([first, step, n, rng.choice([2, 7, 0]), rng.choice([1, 1, 0, -1, 3, most]), limit], dtype)
        loaded, olds, stored, summed = (np.zeros(size, np.int32) for size in (LANES, LANES, SIZE, SIZE))
        wander[(1,)](x, loaded, stored, summed, olds, given, name)
        at, live = expected_lanes(*given)
        same(loaded, np.where(live, at, -1))
        last, totals = np.zeros((2, SIZE), np.int32)
        for lane in np.flatnonzero(live):
            assert olds[lane] == totals[at[lane]]
            last[at[lane]] = lane
            totals[at[lane]] += lane
        same(stored, last)
        same(summed, totals)


@triton.jit
def add_rows(out, n, step):
    lane = tl.arange(0, 2048)
    tl.atomic_add(out + (tl.program_id(0) + lane) % n * step, 1)


@pytest.mark.parametrize("step", [1, 3])
def test_threads_lose_no_update_of_rows_that_cross_pages(step):
    out = np.zeros(3000 * step + 1, np.int32)[1:]
    with ascendcore.use(threads=4):
        add_rows[(6000,)](out, 3000, step)
    same(out[::step], np.full(3000, 2 * 2048))


def test_a_run_that_leaves_its_array_is_caught_at_its_first_stray_lane():
    with fails("out-of-bounds", "offset 1500"):
        add_rows[(1,)](np.zeros(1500, np.int32), 3000, 1)


@triton.jit
def rejoined(x, out, seen, first, stop, n, step):
    i = tl.arange(0, 256) + first
    at, live = (i // n * n + i % n) * step + 300, i < stop
    loaded = tl.load(x + at, live, i)
    tl.store(out + at, loaded + 1, live)
    tl.store(seen + tl.arange(0, 256), loaded + tl.load(x + at % 1000))


@pytest.mark.parametrize("is_in_place", [False, True])
def test_pieces_that_follow_each_other_move_as_one(is_in_place):
    for first, stop, n, step in itertools.product((0, 37), (0, 200, 999), (5, 48, 1000), (1, 2, -1, 0)):
        x, seen = np.arange(1000, dtype=np.int32), np.zeros(256, np.int32)
        out = x if is_in_place else x.copy()
        rejoined[(1,)](x, out, seen, first, stop, n, step)
        i, expected = np.arange(256) + first, np.arange(1000)
        at, live = i * step + 300, i < stop
        expected[at[live]] += 1
        same(out, expected.astype(np.int32))
        same(seen, (np.where(live, at, i) + x[at]).astype(np.int32))
