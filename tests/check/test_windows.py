"""Checking by ranges finds just what checking lane by lane does."""

import tracemalloc

import numpy as np
import pytest
import triton
import triton.language as tl

from ascendcore.backend.buffers import as_buffer
from ascendcore_numpy import interpreter, spans
from ascendcore_numpy.check import elements, race, territories, writers
from support import fails


def blocks(x, out, ids, pitch, stride, step, rows, columns, shift, scale, bump, keep, HOW: tl.constexpr):
    row, column = tl.arange(0, 4)[:, None], tl.arange(0, 8)[None, :]
    start = tl.program_id(0) * pitch * scale
    at = start + (tl.load(ids + row) if HOW == "gathered" else row) * stride + column * step
    mask = (row < rows) & (column + tl.program_id(0) < columns)
    if HOW == "irregular":
        mask = mask & (column != keep)
    tile = tl.load(x + at, mask=mask) if HOW == "no other" else tl.load(x + at, mask=mask, other=0.0)
    target = out + at
    for trip in range(2):
        tl.store(target, tile * (keep % 2) + trip * bump, mask=mask | (HOW == "no other" and keep == 8))
        target += shift
    tl.store(out + start + keep, tl.sum(tl.load(out + at, mask=mask, other=0.0)) * (keep % 3), mask=keep < 4)


def outcomes(found, kernel):
    rng = np.random.default_rng(0)
    for case in range(72):
        x, storage = rng.integers(0, 3, 400).astype(np.float32), np.zeros(400, np.float32)
        x[rng.integers(400)] = rng.choice([0, np.nan])
        out = (storage, storage, x, storage[:150], storage.reshape(-1, 16)[:, :12])[rng.integers(5)]
        layouts = (64, 16, 1), (32, 8, 1), (8, 48, 1), (4, 48, 1), (0, 8, 1), (64, 1, 4), (64, 16, 2), (100, 16, 1)
        pitch, stride, step = layouts[rng.integers(len(layouts))]
        options = (4, 4, 3, 0), (20, 20, 8, 3), (0, 0, 8, 1, 32), (1,) * 7 + (2**26,), (0, 1), range(9)
        numbers = [int(rng.choice(each)) for each in options]
        how = ("plain", "gathered", "irregular", "no other")[case % 4]
        codes = found(kernel[(5,)], x, out, rng.permutation(4), pitch, stride, step, *numbers, how)
        last = writers.of(as_buffer("out", out)) if (out != 0).any() else None
        written = last and [last.describe(index) for index in np.ndindex(out.shape)][::7]
        yield {code for code, _ in codes}, found.text, out.tobytes(), written


@pytest.mark.parametrize(("batch", "most_ranges"), [(1, 1000), (4, 1000), (2, 8)])
def test_random_launches_get_the_same_findings(found, monkeypatch, batch, most_ranges):
    monkeypatch.setattr(race, "_MOST_RANGES", most_ranges)
    monkeypatch.setattr(elements, "_PAGE_BYTES", 32)
    monkeypatch.setattr(elements, "_RESIDENT_PAGES", 4)
    monkeypatch.setattr(interpreter, "_batch_size", lambda walker: batch)
    monkeypatch.setattr(spans, "_SPANS_PER_ACCESS", 0)
    monkeypatch.setattr(spans, "_BYTES_PER_SPAN", 8)
    kernel = triton.jit(blocks, do_not_specialize=range(12))
    by_ranges = list(outcomes(found, kernel))
    monkeypatch.setattr(interpreter, "_WORTH_WINDOWS", 2**60)
    monkeypatch.setattr(spans, "_BYTES_PER_SPAN", 2**60)
    monkeypatch.setattr(elements, "_RESIDENT_PAGES", 2**60)
    for ours, theirs in zip(by_ranges, outcomes(found, kernel), strict=True):
        assert ours == theirs
    seen = {code for codes, *_ in by_ranges for code in codes or ["none"]}
    assert seen >= {"none", "race", "out-of-bounds", "outside-view", "int-overflow", "undefined-value", "nan-origin"}


@pytest.mark.parametrize(("changed", "codes"), [(-1, []), (3, []), (60, ["race"])])
def test_a_value_that_was_replaced_before_programs_met_is_remembered(found, monkeypatch, changed, codes):
    """The programs share lanes 56 to 63, and agree on the final values."""

    @triton.jit
    def twice(x, changed):
        lane = tl.arange(0, 64)
        if tl.program_id(0) == 0:
            tl.store(x + lane, tl.where(lane == changed, 1.0, 2.0))
        tl.store(x + tl.program_id(0) * 56 + lane, 2.0)

    monkeypatch.setattr(interpreter, "_batch_size", lambda walker: 1)
    assert [code for code, _ in found(twice[(2,)], np.zeros(10_000, np.float32), changed)] == codes


def test_territories_agree_with_an_owner_for_each_address():
    rng = np.random.default_rng(0)
    for _ in range(30):
        claimed, owners = territories.Territories(), np.full(600, -1)
        for step in range(25):
            starts = rng.integers(0, 590, rng.integers(1, 6))
            ended = step // 9 * 2
            stops, actors = starts + rng.integers(1, 10, len(starts)), starts // 40 % 3 + ended
            after, is_shared = owners.copy(), False
            for start, stop, actor in zip(starts, stops, actors, strict=True):
                is_shared |= not np.isin(after[start:stop], (-1, actor)).all()
                after[start:stop] = actor
            claim = claimed.claim(starts, stops, actors, ended)
            assert claim.is_granted != is_shared
            if claim.is_granted:
                assert claim.is_repeated == any((owners[a:b] >= 0).any() for a, b in zip(starts, stops, strict=True))
                owners = after


def test_the_territories_of_programs_that_have_ended_merge():
    claimed = territories.Territories()
    for first in range(0, 1000, 10):
        programs = np.arange(first, first + 10)
        assert claimed.claim(programs * 4, programs * 4 + 4, programs, first).is_granted
        assert len(claimed) <= 21


def test_constants_that_wrap_into_the_tensor():
    @triton.jit
    def far(x):
        tl.load(x + (tl.arange(0, 4) + 2**31 // 3 * 2 + 2) * 3)

    with fails("int-overflow"):
        far[(1,)](np.zeros(16, np.float32))


def test_a_tile_of_offsets_that_a_loop_advances_wraps_at_its_own_line():
    @triton.jit
    def advancing(x, step):
        at = tl.arange(0, 4)
        for _ in range(4):
            at += step
        tl.load(x + at)

    with fails("int-overflow", at="at += step"):
        advancing[(1,)](np.zeros(4, np.float32), 2**30)


@triton.jit
def in_place(x, n, BLOCK: tl.constexpr):
    row = x + tl.program_id(0) * n
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(row + at, tl.load(row + at, mask=at < n) + 1, mask=at < n)
    tl.store(row + 5, tl.load(row + 5) - 1)


def test_the_trips_of_a_loop_along_rows_are_all_remembered(found):
    @triton.jit
    def rows(x, stray):
        for start in range(0, 256, 64):
            tl.store(x + tl.program_id(0) * 256 + start + tl.arange(0, 64), 1.0)
        if tl.program_id(0) == 3:
            tl.load(x + stray)

    x = np.zeros(100_000, np.float32)
    for stray, other in ((0, 0), (511, 1), (640, 2), (800, None), (1024, None)):
        assert len(found(rows[(4,)], x, stray)) == (other is not None)
        assert other is None or f"program ({other}, 0, 0) stores to it" in found.text
    last = writers.of(as_buffer("x", x))
    for index, program in ((0, 0), (255, 0), (256, 1), (1023, 3)):
        assert f"program ({program}, 0, 0)" in last.describe((index,))
    assert not last.describe((1024,))


def test_programs_with_rows_of_their_own_need_no_state_for_each_element():
    x = np.zeros((400, 20_001), np.float32)
    in_place[(1,)](x[-1:].copy(), x.shape[1], 4096)
    tracemalloc.start()
    in_place[(len(x),)](x, x.shape[1], 4096)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert x.sum(dtype=np.float64) == 400 * 20_000
